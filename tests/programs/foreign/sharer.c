// SPDX-License-Identifier: GPL-2.0-only
/* A JIT whose code is in shared memory of the kind that it is told, and which lists that late. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <unistd.h>

#define MARK 7777777
#define SIZE 4096
#define keep(value) asm volatile("" : : "r"(value) : "memory")

static void bottom(void)
{
	keep(getpriority(PRIO_PROCESS, MARK));
}

static __attribute__((section("made"), used)) void pattern(void (*call)(void))
{
	call();
}

extern const char made_start[] asm("__start_made"), made_end[] asm("__stop_made");

static char *memory_get(const char *kind)
{
	const int all = PROT_READ | PROT_WRITE | PROT_EXEC;
	char *memory;
	int fd;

	if (strcmp(kind, "anonymous") == 0)
		return mmap(NULL, SIZE, all, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (strcmp(kind, "sysv") == 0) {
		fd = shmget(IPC_PRIVATE, SIZE, 0700);
		memory = shmat(fd, NULL, SHM_EXEC);
		shmctl(fd, IPC_RMID, NULL);
		return memory;
	}
	fd = strcmp(kind, "memfd") ? open(kind, O_RDWR | O_CREAT, 0700) : memfd_create("code", 0);
	return ftruncate(fd, SIZE) ? MAP_FAILED : mmap(NULL, SIZE, all, MAP_SHARED, fd, 0);
}

/* It runs the code, and writes its list once it has a line of input. */
int main(int argc, char **argv)
{
	char *code = argc == 2 ? memory_get(argv[1]) : MAP_FAILED, path[64];
	FILE *list;

	if (code == MAP_FAILED)
		return 1;
	memcpy(code, made_start, made_end - made_start);
	__builtin___clear_cache(code, code + SIZE);
	((void (*)(void (*)(void)))code)(bottom);
	if (getchar() == EOF)
		return 0;
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	list = fopen(path, "w");
	if (!list || fprintf(list, "%lx %x total\n", (unsigned long)code, SIZE) < 0 || fclose(list))
		return 1;
	return puts(path) < 0;
}
