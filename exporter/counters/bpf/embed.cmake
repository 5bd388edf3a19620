# cmake -DOBJECT=file.o -DFUNCTION=name -DSOURCE=file.cpp -P embed.cmake
# Writes a source file whose function returns the bytes of the object.
file(READ "${OBJECT}" bytes HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
file(WRITE "${SOURCE}" "#include \"counters/bpf_program.h\"

std::span<const unsigned char> pmu::${FUNCTION}() {
  alignas(8) static const unsigned char kBytes[] = {${bytes}};
  return kBytes;
}
")
