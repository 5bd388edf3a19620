// Wakes a few times a second, so that it has context switches to count.
#include <unistd.h>

int main(void) {
  for (;;) usleep(100000);
}
