// Compiles a function to an object file and, on POWER, runs it too.
//
//   cc -I include examples/compile.c -L LIBRARIES -lbrisel_c -o compile && ./compile triple.o

#include <brisel.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char IR[] = "declare i64 @twice(i64)\n"
                         "define i64 @triple(i64 %x) {\n"
                         "  %twice = call i64 @twice(i64 %x)\n"
                         "  %sum = add i64 %twice, %x\n"
                         "  ret i64 %sum\n"
                         "}\n";

static long twice(long x) { return 2 * x; }

static void *resolve(void *context, const char *name) {
    return strcmp(name, "twice") == 0 ? (void *)twice : brisel_process_symbol(context, name);
}

static void check(BriselError *error) {
    if (error) {
        fprintf(stderr, "error: %s\n", brisel_error_message(error));
        brisel_error_free(error);
        exit(1);
    }
}

static void write_object(BriselCompiler *compiler, const BriselModule *module, const char *path) {
    BriselOutput *object;
    check(brisel_compile(compiler, module, &object));
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(brisel_output_data(object), brisel_output_size(object), 1, file) != 1 || fclose(file) != 0) {
        perror(path);
        exit(1);
    }
    brisel_output_free(object);
}

static void run(BriselCompiler *compiler, const BriselModule *module) {
    BriselCode *code;
    BriselError *error = brisel_jit(compiler, module, resolve, NULL, &code);
    if (brisel_error_status(error) == BRISEL_STATUS_WRONG_HOST) {
        printf("%s\n", brisel_error_message(error));
        brisel_error_free(error);
        return;
    }
    check(error);
    long (*triple)(long) = (long (*)(long))brisel_code_symbol(code, "triple");
    printf("triple(14) = %ld\n", triple(14));
    brisel_code_free(code);
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: %s OBJECT\n", argv[0]);
        return 1;
    }
    BriselCompiler *compiler = brisel_compiler_new();
    check(brisel_compiler_set(compiler, "relocation-model", "pic"));
    BriselModule *module;
    check(brisel_module_read(IR, strlen(IR), &module));

    write_object(compiler, module, argv[1]);
    run(compiler, module);

    brisel_module_free(module);
    brisel_compiler_free(compiler);
    return 0;
}
