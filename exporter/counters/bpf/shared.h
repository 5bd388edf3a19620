#pragma once

// What the BPF program and the exporter agree on. It is C, and includes nothing so that it needs no headers
// of the target machine.
//
// A row holds one cgroup's totals as 64-bit words: for each group its enabled time, its running time, and a
// count for each member that is read.

enum {
  kEnabledWord = 0,
  kRunningWord = 1,
  kFirstCountWord = 2,
};

// Fixed before the program is loaded, so that the verifier knows the bounds of its loops.
struct BpfShape {
  unsigned int cpus;  // The highest CPU number, plus one.
  unsigned int groups;
  unsigned int counters;  // On one CPU, in all groups.
  unsigned int largest_group;
  unsigned int row_words;
  unsigned int row_stride;  // row_words, rounded up to whole cache lines.
  unsigned int slots;       // Rows in a shard: one for each cgroup.
  unsigned int shards;      // Copies of the rows. Neighbouring CPUs share one.
};

struct BpfGroup {
  unsigned int first_counter;
  unsigned int counters;
  unsigned int first_word;
};
