// SPDX-License-Identifier: GPL-2.0-only
/* Built with -O2 and no frame pointers. Each verb comes to bottom() by another way. */
#include <alloca.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define MARK 7777777
#define APART __attribute__((noinline))
/* So that a call is no tail call, and a value counts as used. */
#define keep(value) asm volatile("" : : "r"(value) : "memory")

static volatile int one = 1;
static int *volatile nowhere;

static APART void bottom(void)
{
	/* A bare system call, which a handler may make. NOLINTNEXTLINE(bugprone-signal-handler) */
	keep(getpriority(PRIO_PROCESS, MARK));
}

static APART void handler(int signal)
{
	bottom();
	if (signal == SIGSEGV)
		_exit(0);
}

static APART void descend(long depth)
{
	if (depth > 1)
		descend(depth - 1);
	else
		raise(SIGUSR1);
	keep(depth);
}

/* Its first instruction faults. */
static APART int trip(const int *at)
{
	return *at;
}

static APART void stumble(long unused)
{
	keep(trip(nowhere));
}

static APART void aligned(long size)
{
	char wide[64] __attribute__((aligned(64))), *more = alloca(size);

	keep(wide);
	keep(more);
	bottom();
	keep(0);
}

static APART void *threaded(void *unused)
{
	bottom();
	return unused;
}

static APART void thread(long unused)
{
	pthread_t other;

	if (pthread_create(&other, NULL, threaded, NULL) || pthread_join(other, NULL))
		exit(1);
}

static APART void first(void)
{
	static void *volatile never_freed;

	never_freed = malloc(7001);
}

static APART void second(void)
{
	void *memory = malloc(7002);

	keep(memory);
	free(memory);
}

static APART void callers(long unused)
{
	first();
	second();
	second();
	keep(0);
}

static APART void nap(long ms)
{
	keep(usleep(ms * 1000));
}

/* Through the PLT, the C library and the vDSO. */
static APART void spin(long ms)
{
	struct timespec now;

	while (clock() < ms * (CLOCKS_PER_SEC / 1000))
		for (int i = 0; i < 1000; i++)
			keep(clock_gettime(CLOCK_MONOTONIC, &now));
}

static APART int order(const void *a, const void *b)
{
	return strcmp(a, b);
}

/* Back and forth between the program and the C library. */
static APART void sort(long rounds)
{
	static char words[1000][8];

	while (rounds--) {
		for (unsigned int i = 0; i < 1000; i++)
			snprintf(words[i], sizeof(words[i]), "%u", i * 7919 % 1000);
		qsort(words, 1000, sizeof(words[0]), order);
	}
}

static APART void churn(long seconds)
{
	while (clock() < seconds * CLOCKS_PER_SEC)
		sort(10);
}

/* Once for each line of its input. */
static APART void serve(long unused)
{
	char line[16];

	while (fgets(line, sizeof(line), stdin))
		bottom();
}

/* Runs each library that its input names, and prints where that was. */
static APART void plugins(long unused)
{
	char path[4096];

	while (scanf("%4095s", path) == 1) {
		void *library = dlopen(path, RTLD_NOW);
		void (*run)(void (*)(void)) = library ? dlsym(library, "plugin_run") : NULL;

		if (!run)
			exit(1);
		run(bottom);
		printf("%p\n", run);
		dlclose(library);
	}
}

/* Comes to bottom() by each of the ways that have so many forks. */
static APART void forks(long count)
{
	if (count) {
		forks(count - 1);
		keep(0);
		forks(count - 1);
	} else {
		bottom();
	}
	keep(count);
}

/* Asking for its frame gives it a frame pointer, as a JIT's code has. */
static APART __attribute__((section("made"), used)) void pattern(void (*call)(void))
{
	call();
	keep(__builtin_frame_address(0));
}

extern const char made_start[] asm("__start_made"), made_end[] asm("__stop_made");

static APART void jit(long lists_twice)
{
	size_t size = made_end - made_start;
	char *code = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];
	FILE *list;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	list = fopen(path, "w");
	if (code == MAP_FAILED || !list)
		exit(1);
	memcpy(code, made_start, size);
	__builtin___clear_cache(code, code + size);
	fprintf(list, "%lx %zx JS:*total cart.js:1;\n", (unsigned long)code, size);
	if (lists_twice)
		fprintf(list, "%lx %zx JS:other\n", (unsigned long)code, size);
	fclose(list);
#ifdef __aarch64__
	/* There a callee's frame pointer does not tell where this frame ends. */
	keep(__builtin_frame_address(0));
#endif
	((void (*)(void (*)(void)))code)(bottom);
	puts(path);
}

static APART long add_slowly(long n)
{
	return n + 1;
}

static APART long add_quickly(long n)
{
	return n + one;
}

static __attribute__((used)) long (*add_choose(void))(long)
{
	return one ? add_quickly : add_slowly;
}

long add(long n) __attribute__((ifunc("add_choose")));

static APART void indirect(long n)
{
	keep(add(n));
}

static const struct {
	const char *name;
	void (*run)(long number);
} verbs[] = {
	{ "descend", descend },	  { "stumble", stumble }, { "aligned", aligned },
	{ "thread", thread },	  { "callers", callers }, { "nap", nap },
	{ "spin", spin },	  { "serve", serve },	  { "jit", jit },
	{ "indirect", indirect }, { "sort", sort },	  { "churn", churn },
	{ "plugins", plugins },	  { "forks", forks },
};

int main(int argc, char **argv)
{
	signal(SIGUSR1, handler);
	signal(SIGSEGV, handler);
	for (size_t i = 0; argc > 1 && i < sizeof(verbs) / sizeof(*verbs); i++) {
		if (strcmp(argv[1], verbs[i].name) == 0) {
			verbs[i].run(argc > 2 ? strtol(argv[2], NULL, 10) : 0);
			return 0;
		}
	}
	return 2;
}
