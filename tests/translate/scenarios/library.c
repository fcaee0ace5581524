int version(void) { return VERSION; }
