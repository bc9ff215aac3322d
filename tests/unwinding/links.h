struct Failure { int code; };
typedef void Step(long *count);
typedef void Relay(Step *next, long *count);
struct Links {
    long (*handle)(Relay *through, Step *last);
    Relay *relay;
    Step *fail;
};
