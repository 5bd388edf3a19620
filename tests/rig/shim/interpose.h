// What every stand-in for a function of libc needs.
#pragma once

#include <dlfcn.h>

#include <atomic>
#include <cerrno>
#include <mutex>

// The definition that this library hides.
#define NEXT(name)                                            \
  ([] {                                                       \
    static std::atomic<void*> found;                          \
    if (!found) found = dlsym(RTLD_NEXT, #name);              \
    return reinterpret_cast<decltype(&(name))>(found.load()); \
  }())

namespace sim {

inline int fail(int error) {
  errno = error;
  return -1;
}

// Made on first use and never destroyed, since other threads may outlive main. A plain static
// would do, but ThreadSanitizer cannot see its guard from inside an uninstrumented library.
template <class T>
T& singleton(T* (*make)()) {
  static std::once_flag once;
  static T* instance;
  std::call_once(once, [&] { instance = make(); });
  return *instance;
}

}  // namespace sim
