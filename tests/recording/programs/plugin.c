static volatile long sink;

void* spin(void* unused) {
  for (long round = 0; round < 20000; ++round) sink = round;
  return unused;
}
