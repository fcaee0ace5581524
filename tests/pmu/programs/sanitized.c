// Built with AddressSanitizer, whose leak check makes it fail under a tracer.
int main(void) { return 0; }
