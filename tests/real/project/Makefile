primes: main.o sieve.o
	$(CC) -o $@ $^

%.o: %.c sieve.h
	$(CC) -O2 -c $<
