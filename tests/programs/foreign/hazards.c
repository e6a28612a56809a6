// SPDX-License-Identifier: GPL-2.0-only
/* Code that a careless probe would break, as an optimising compiler makes it: hazards VERB [N] */
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <math.h>
#include <setjmp.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "../common.h"

#define FUNCTION __attribute__((noipa))

/* The kernel refuses a probe on its first instruction, or the probe would break what follows. */
void bump(long *count);
asm(".text; .globl bump; .type bump, @function; bump: .cfi_startproc\n"
#ifdef __aarch64__
    "ldr x1, =1; nop\n"
    "1: ldxr x2, [x0]; add x2, x2, x1; stxr w3, x2, [x0]; cbnz w3, 1b; ret\n"
#else
    "lock incq (%rdi); ret\n"
#endif
    ".cfi_endproc; .size bump, . - bump");

static void verb_bump(long times)
{
	long count = 0;

	while (times--)
		bump(&count);
	printf("%ld\n", count);
}

static void verb_sine(long n)
{
	/* One at a time, or a skipped instruction might find its result left over in a register. */
	printf("%.4f ", sinf((float)n));
	printf("%.1f\n", powf((float)n, 3));
}

static ucontext_t home, away;

FUNCTION long yield(long n, ucontext_t *from, ucontext_t *to)
{
	swapcontext(from, to);
	return n;
}

static void fiber(void)
{
	printf("%ld\n", yield(2, &away, &home));
}

/* The first call returns while the second, on another stack, is still open. */
static void verb_fibers(long unused)
{
	static char stack[THREAD_STACK];

	getcontext(&away);
	away.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	away.uc_link = &home;
	makecontext(&away, fiber, 0);
	printf("%ld\n", yield(1, &home, &away));
	swapcontext(&home, &away);
}

static jmp_buf landing;

FUNCTION long leap(long n)
{
	if (n % 2)
		longjmp(landing, 1);
	return n;
}

static void verb_leaps(long count)
{
	for (volatile long n = 0; n < count; n++)
		if (!setjmp(landing))
			printf("%ld\n", leap(n));
}

FUNCTION long descend(long depth)
{
	volatile long below = depth > 1 ? descend(depth - 1) : 0;

	return below + 1;
}

static void verb_descend(long depth)
{
	printf("%ld\n", descend(depth));
}

FUNCTION int is_called_from_here(void)
{
	extern const char etext[];

	return (const char *)__builtin_return_address(0) < etext;
}

/* Any system call but these two kills it. */
static void verb_sandbox(long unused)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_write, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { sizeof(rules) / sizeof(*rules), rules };

	must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "prctl");
	must(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), "seccomp");
	_exit(write(1, is_called_from_here() ? "kept\n" : "lost\n", 5) != 5);
}

FUNCTION long last(long n)
{
	return n + 1;
}

/* These leave by a jump: to a function, through the PLT to an indirect one, and by a pointer. */
FUNCTION long by_jump(long n)
{
	return last(n * 10);
}

FUNCTION size_t by_library(const char *text)
{
	return strlen(text);
}

FUNCTION long by_pointer(long (*next)(long), long n)
{
	return next(n);
}

static void verb_tails(long n)
{
	long sum = last(0);

	sum += by_jump(n);
	sum += (long)by_library("four");
	printf("%ld\n", sum + by_pointer(last, n));
}

/* For each line of its input, whether its malloc() is as the program found it in the file. */
static void verb_watch(long unused)
{
	const volatile unsigned int *code = dlsym(RTLD_DEFAULT, "malloc");
	unsigned int first = *code;
	char line[16];

	dprintf(1, "ready\n");
	while (fgets(line, sizeof(line), stdin))
		dprintf(1, "%s\n", *code == first ? "untouched" : "trapping");
}

/* Each generation goes on calling after a child has come and gone on the same CPU. */
static void verb_family(long generations)
{
	cpu_pin(sched_getcpu());
	for (int child = 0; generations && child < 3; child++) {
		if (!must(fork(), "fork")) {
			verb_family(generations - 1);
			_exit(0);
		}
		wait(NULL);
	}
	last(0);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(long argument);
	} verbs[] = {
		{ "bump", verb_bump },	 { "sine", verb_sine },	      { "fibers", verb_fibers },
		{ "leaps", verb_leaps }, { "descend", verb_descend }, { "sandbox", verb_sandbox },
		{ "tails", verb_tails }, { "watch", verb_watch },     { "family", verb_family },
	};

	for (size_t i = 0; argc > 1 && i < sizeof(verbs) / sizeof(*verbs); i++) {
		if (!strcmp(argv[1], verbs[i].name)) {
			verbs[i].run(argc > 2 ? strtol(argv[2], NULL, 0) : 0);
			return 0;
		}
	}
	errx(2, "usage: hazards VERB [N]");
}
