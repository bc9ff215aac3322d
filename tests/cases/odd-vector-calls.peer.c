struct six { int lanes[6]; };

long weigh_bytes(long a, long b, long c) { return (a & 255) * 100 + (b & 255) * 10 + (c & 255); }
double weigh_doubles(double a, double b, double c) { return a * 100 + b * 10 + c; }
struct six count_to_six(void) { return (struct six){{1, 2, 3, 4, 5, 6}}; }
