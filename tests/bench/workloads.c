// Loads whose cost the benchmarks measure. Each CGROUP is the path of a cgroup.procs file.
//   workloads spin                        prints the CPU nanoseconds of one step of arithmetic
//   workloads ping-pong [CGROUP CGROUP]   prints the CPU nanoseconds of one context switch
//   workloads nap CGROUP...               keeps a process in each, which wakes five times a second, until
//                                         stdin ends

#include <err.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { kSpinSteps = 20000000, kRoundTrips = 10000, kNapMilliseconds = 200 };

static void enter(const char* cgroup) {
  if (cgroup == NULL) return;
  FILE* file = fopen(cgroup, "w");
  if (file == NULL || fputs("0", file) < 0 || fclose(file) != 0) err(1, "%s", cgroup);
}

static pid_t fork_into(const char* cgroup) {
  const pid_t child = fork();
  if (child < 0) err(1, "fork");
  if (child == 0) enter(cgroup);
  return child;
}

static double cpu_nanoseconds(clockid_t clock) {
  struct timespec now;
  if (clock_gettime(clock, &now) != 0) err(1, "clock_gettime");
  return now.tv_sec * 1e9 + now.tv_nsec;
}

static void spin(void) {
  unsigned long state = 1;
  const double before = cpu_nanoseconds(CLOCK_PROCESS_CPUTIME_ID);
  for (int step = 0; step < kSpinSteps; ++step) state = state * state + step;
  const double after = cpu_nanoseconds(CLOCK_PROCESS_CPUTIME_ID);
  // The state is printed so that it must be computed.
  printf("%f %lu\n", (after - before) / kSpinSteps, state);
}

// The caller confines both processes to one CPU, so that each round trip is two switches.
static void ping_pong(const char* first, const char* second) {
  int there[2];
  int back[2];
  char ball = 0;
  if (pipe(there) != 0 || pipe(back) != 0) err(1, "pipe");
  const pid_t partner = fork_into(second);
  if (partner == 0) {
    close(there[1]);
    while (read(there[0], &ball, 1) == 1 && write(back[1], &ball, 1) == 1) continue;
    _exit(0);
  }
  close(back[1]);
  enter(first);

  clockid_t partners_clock;
  if (clock_getcpuclockid(partner, &partners_clock) != 0) errx(1, "the partner has ended");
  const double before = cpu_nanoseconds(CLOCK_PROCESS_CPUTIME_ID) + cpu_nanoseconds(partners_clock);
  for (int trip = 0; trip < kRoundTrips; ++trip) {
    if (write(there[1], &ball, 1) != 1 || read(back[0], &ball, 1) != 1) errx(1, "the partner has ended");
  }
  const double after = cpu_nanoseconds(CLOCK_PROCESS_CPUTIME_ID) + cpu_nanoseconds(partners_clock);
  printf("%f\n", (after - before) / (2 * kRoundTrips));
  close(there[1]);
}

static void nap_in_each(char** cgroups) {
  for (; *cgroups != NULL; ++cgroups) {
    if (fork_into(*cgroups) != 0) continue;
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    if (write(STDOUT_FILENO, "\n", 1) != 1) err(1, "write");
    while (poll(&input, 1, kNapMilliseconds) == 0) continue;
    _exit(0);
  }
}

int main(int count, char** arguments) {
  if (count == 2 && strcmp(arguments[1], "spin") == 0) {
    spin();
  } else if (count == 2 && strcmp(arguments[1], "ping-pong") == 0) {
    ping_pong(NULL, NULL);
  } else if (count == 4 && strcmp(arguments[1], "ping-pong") == 0) {
    ping_pong(arguments[2], arguments[3]);
  } else if (count > 2 && strcmp(arguments[1], "nap") == 0) {
    nap_in_each(arguments + 2);
  } else {
    errx(2, "usage: workloads spin | ping-pong [CGROUP CGROUP] | nap CGROUP...");
  }
  while (wait(NULL) > 0) continue;
  return 0;
}
