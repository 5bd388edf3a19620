# Run with cmake -P. Writes OUTPUT, a C++ file that defines builtin_files() from the JSON files below FOLDER.
file(GLOB_RECURSE names RELATIVE "${FOLDER}" "${FOLDER}/*.json")
list(SORT names)
set(entries "")
foreach(name IN LISTS names)
  file(READ "${FOLDER}/${name}" content)
  string(APPEND entries "      {\"${name}\", R\"embedded(${content})embedded\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"catalog/builtin.h\"

std::vector<pmu::BuiltinFile> pmu::builtin_files() {
  return {
${entries}  };
}
")
