// loop N: executes N instructions, and the few thousand that it takes to start and end.
#include <stdlib.h>

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  unsigned long rounds = strtoul(argv[1], NULL, 10) / 2;
#if defined(__aarch64__)
  __asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(rounds) : : "cc");
#elif defined(__powerpc64__)
  __asm__ volatile("1: addic. %0, %0, -1; bne 1b" : "+r"(rounds) : : "cr0", "xer");
#elif defined(__x86_64__)
  __asm__ volatile("1: dec %0; jnz 1b" : "+r"(rounds) : : "cc");
#else
#error "no loop for this architecture"
#endif
  return 0;
}
