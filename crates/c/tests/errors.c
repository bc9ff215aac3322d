// Null arguments, bad options and bad input give errors, and leave everything usable.

#include <assert.h>
#include <brisel.h>
#include <string.h>

static void expect(BriselError *error, BriselStatus status, const char *part) {
    assert(brisel_error_status(error) == status);
    assert(strstr(brisel_error_message(error), part));
    brisel_error_free(error);
}

static BriselModule *module_of(const char *text) {
    BriselModule *module;
    assert(!brisel_module_read(text, strlen(text), &module));
    return module;
}

static void null_arguments(BriselCompiler *compiler, BriselModule *module) {
    const BriselStatus INVALID = BRISEL_STATUS_INVALID_ARGUMENT;
    BriselModule *other = module;
    BriselOutput *output;
    BriselCode *code;
    expect(brisel_module_read(NULL, 0, &other), INVALID, "`bytes` is null");
    expect(brisel_module_read("", 0, NULL), INVALID, "`result` is null");
    expect(brisel_compiler_set(NULL, "O", "2"), INVALID, "`compiler`");
    expect(brisel_compiler_set(compiler, NULL, "2"), INVALID, "`name`");
    expect(brisel_compiler_set(compiler, "O", NULL), INVALID, "`value`");
    expect(brisel_compile(NULL, module, &output), INVALID, "`compiler`");
    expect(brisel_compile(compiler, NULL, &output), INVALID, "`module`");
    expect(brisel_compile(compiler, module, NULL), INVALID, "`result`");
    expect(brisel_jit(NULL, module, brisel_process_symbol, NULL, &code), INVALID, "`compiler`");
    expect(brisel_jit(compiler, NULL, brisel_process_symbol, NULL, &code), INVALID, "`module`");
    expect(brisel_jit(compiler, module, NULL, NULL, &code), INVALID, "`resolver`");
    expect(brisel_jit(compiler, module, brisel_process_symbol, NULL, NULL), INVALID, "`result`");
    assert(!other && !output && !code);

    expect(NULL, BRISEL_STATUS_OK, "");
    assert(!brisel_error_function(NULL) && brisel_error_offset(NULL) == -1);
    assert(!brisel_output_data(NULL) && brisel_output_size(NULL) == 0);
    assert(!brisel_code_symbol(NULL, "f") && !brisel_process_symbol(NULL, NULL));
    brisel_module_free(NULL);
    brisel_compiler_free(NULL);
    brisel_output_free(NULL);
    brisel_code_free(NULL);
}

static void bad_options(BriselCompiler *compiler) {
    expect(brisel_compiler_set(compiler, "speed", "1"), BRISEL_STATUS_INVALID_ARGUMENT, "no option `speed`");
    expect(brisel_compiler_set(compiler, "O", "4"), BRISEL_STATUS_INVALID_ARGUMENT, "one of 0, 1, 2, 3, not `4`");
    expect(brisel_compiler_set(compiler, "threads", "-1"), BRISEL_STATUS_INVALID_ARGUMENT, "a number");
    expect(brisel_compiler_set(compiler, "mcpu", "pwr7"), BRISEL_STATUS_UNSUPPORTED, "pwr7");
    expect(brisel_compiler_set(compiler, "mtriple", "x86_64-linux-gnu"), BRISEL_STATUS_UNSUPPORTED, "x86_64");
}

static void bad_input(BriselCompiler *compiler) {
    BriselModule *module;
    expect(brisel_module_read("BC\xc0\xde", 4, &module), BRISEL_STATUS_MALFORMED, "");

    const char *text = "define i64 @f() { ret i64 %missing }";
    module = module_of(text);
    BriselOutput *output;
    BriselError *error = brisel_compile(compiler, module, &output);
    brisel_module_free(module);
    assert(strcmp(brisel_error_function(error), "f") == 0);
    assert(text + brisel_error_offset(error) == strstr(text, "%missing"));
    expect(error, BRISEL_STATUS_MALFORMED, "missing");
}

static void options_apply(BriselCompiler *compiler, BriselModule *module) {
    assert(!brisel_compiler_set(compiler, "filetype", "asm") && !brisel_compiler_set(compiler, "mcpu", "pwr9"));
    BriselOutput *output;
    assert(!brisel_compile(compiler, module, &output));
    assert(memmem(brisel_output_data(output), brisel_output_size(output), "modud", 5));
    brisel_output_free(output);
}

int main(void) {
    BriselCompiler *compiler = brisel_compiler_new();
    BriselModule *module = module_of("define i64 @f(i64 %a, i64 %b) { %c = urem i64 %a, %b ret i64 %c }");
    null_arguments(compiler, module);
    bad_options(compiler);
    bad_input(compiler);
    options_apply(compiler, module);
    assert(strcmp(brisel_version(), VERSION) == 0);
    brisel_module_free(module);
    brisel_compiler_free(compiler);
    return 0;
}
