// Common kinds of work. No parameter of a model is set from these.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernel.h"

static uint32_t* numbers;
static double* reals;
static size_t count;

static void make_numbers(size_t bytes) {
  numbers = random_memory(2 * bytes);
  count = bytes / sizeof *numbers;
}

static void make_reals(size_t bytes) {
  reals = random_memory(bytes);
  count = bytes / sizeof *reals;
  for (size_t at = 0; at < count; at++) reals[at] = (double)(next_random() % 1000 + 1) / 1000;
}

static void matrix_product(void) {
  enum { kSide = 200 };
  double(*a)[kSide] = (void*)reals, (*b)[kSide] = a + kSide, (*c)[kSide] = b + kSide;
  for (int row = 0; row < kSide; row++) {
    for (int column = 0; column < kSide; column++) {
      double sum = 0;
      for (int at = 0; at < kSide; at++) sum += a[row][at] * b[at][column];
      c[row][column] = sum;
    }
  }
}

static void gravity(void) {
  enum { kBodies = 1000 };
  double(*place)[3] = (void*)reals, (*pull)[3] = place + kBodies;
  for (int one = 0; one < kBodies; one++) {
    double x = 0, y = 0, z = 0;
    for (int other = 0; other < kBodies; other++) {
      const double dx = place[one][0] - place[other][0], dy = place[one][1] - place[other][1],
                   dz = place[one][2] - place[other][2];
      const double square = dx * dx + dy * dy + dz * dz + 0.01, scale = 1 / (square * sqrt(square));
      x += dx * scale;
      y += dy * scale;
      z += dz * scale;
    }
    pull[one][0] = x + y + z;
  }
}

static void stencil(void) {
  enum { kWidth = 1000 };
  const double* from = reals;
  double* to = reals + count / 2;
  for (size_t at = kWidth; at + kWidth < count / 2; at++) {
    to[at] = (from[at - 1] + from[at + 1] + from[at - kWidth] + from[at + kWidth]) * 0.25;
  }
}

static void mandelbrot(void) {
  for (int point = 0; point < 200 * 200; point++) {
    const int row = point / 200;
    const double cx = point % 200 * 0.015 - 2, cy = row * 0.012 - 1.2;
    double x = 0, y = 0;
    int steps = 0;
    for (; steps < 100 && x * x + y * y < 4; steps++) {
      const double next = x * x - y * y + cx;
      y = 2 * x * y + cy;
      x = next;
    }
    KEEP(steps);
  }
}

static void sines(void) {
  double sum = 0;
  for (size_t at = 0; at < count; at++) sum += sin(reals[at] * 6) * exp(reals[at]);
  KEEP(sum);
}

static int compare_numbers(const void* a, const void* b) {
  return (*(uint32_t*)a > *(uint32_t*)b) - (*(uint32_t*)a < *(uint32_t*)b);
}

static void sort(void) {
  memcpy(numbers + count, numbers, count * sizeof *numbers);
  qsort(numbers + count, count, sizeof *numbers, compare_numbers);
}

static struct node {
  struct node* children[2];
  uint32_t key;
} * root;

static struct node** place_for(uint32_t key) {
  struct node** place = &root;
  while (*place && (*place)->key != key) place = &(*place)->children[key > (*place)->key];
  return place;
}

static void make_tree(size_t bytes) {
  for (size_t made = 0; made < bytes / 32; made++) {
    const uint32_t key = (uint32_t)next_random();
    struct node** place = place_for(key);
    if (!*place) (*place = calloc(1, sizeof **place))->key = key;
  }
}

static void tree_search(void) {
  for (int search = 0; search < 50000; search++) KEEP(place_for((uint32_t)next_random()));
}

static void hash_probes(void) {
  for (int search = 0; search < 300000; search++) {
    size_t at = next_random() & (count - 1);
    while (numbers[at] % 3 == 0) at++;
    KEEP(at);
  }
}

static void edit_distance(void) {
  enum { kLength = 1500 };
  uint32_t* row = numbers + count;
  for (uint32_t at = 0; at <= kLength; at++) row[at] = at;
  for (uint32_t one = 1; one <= kLength; one++) {
    uint32_t diagonal = row[0]++;
    for (uint32_t other = 1; other <= kLength; other++) {
      uint32_t best = diagonal + ((numbers[one] ^ numbers[kLength + other]) % 4 != 0);
      diagonal = row[other];
      if (diagonal + 1 < best) best = diagonal + 1;
      if (row[other - 1] + 1 < best) best = row[other - 1] + 1;
      row[other] = best;
    }
  }
}

static void text(void) {
  for (size_t at = 0; at < count; at++) {
    char line[64];
    snprintf(line, sizeof line, "%u %s", numbers[at], "words");
    free(strdup(line + strtoul(line, NULL, 10) % 8));
  }
}

const struct kernel programs[] = {
    {"matrix-product", make_reals, matrix_product, 1 << 20},
    {"gravity", make_reals, gravity, 1 << 20},
    {"stencil", make_reals, stencil, 8 << 20},
    {"mandelbrot", NULL, mandelbrot},
    {"sines", make_reals, sines, 1 << 20},
    {"sort", make_numbers, sort, 256 << 10},
    {"tree-search", make_tree, tree_search, 4 << 20},
    {"hash-probes", make_numbers, hash_probes, 64 << 20},
    {"edit-distance", make_numbers, edit_distance, 64 << 10},
    {"text", make_numbers, text, 128 << 10},
    {NULL},
};
