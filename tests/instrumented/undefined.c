// One fault a line, for UBSan to report.
int main(int count, char **words) {
    volatile int most = 0x7fffffff, small[2] = {0}, sink;
    int *volatile odd = (int *)((char *)small + count);
    sink = most + count;
    sink = count << (count + 40);
    sink = *odd;
    sink = (int)(count * 1e30);
}
