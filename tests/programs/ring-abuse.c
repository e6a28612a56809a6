// SPDX-License-Identifier: GPL-2.0-only
/*
 * Takes the module's ring as a careless reader would, while writers run.
 *
 *   ring-abuse misbehave    a wild tail, unmapping, no AUX area, the smallest ring
 *   ring-abuse open         only opens the PMU, and says how that went
 *   ring-abuse starve       fails each of the kernel's allocations for a ring in turn
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "bpf/code.h"
#include "bpf/maps.h"
#include "kernel/kernel.h"
#include "kernel/system.h"

#define PAGE 4096UL
#define RECORD_SIZE 64
#define ROUNDS 4

static struct perf_event_attr ring_attr = { .disabled = 1 };

/* A clock program that writes to our key, from interrupts, whatever we are doing. */
static void writer_start(void)
{
	struct perf_event_attr clock = { .type = PERF_TYPE_SOFTWARE,
					 .config = PERF_COUNT_SW_CPU_CLOCK,
					 .sample_period = 500000 };
	struct program_kind kind = { .name = "abuse",
				     .type = BPF_PROG_TYPE_PERF_EVENT,
				     .kfunc_btf_fd = module_btf_open(TRACEFS_MODULE_NAME) };
	struct kernel *kernel = kernel_new("");
	struct code code = {};
	struct diag d = {};
	int program, fd;

	kernel_lock(kernel);
	for (int at = 8; at <= RECORD_SIZE; at += 8)
		store_imm(&code, 8, FP, -at, 1);
	for (int i = 0; i < 8; i++) {
		set(&code, R1, ring_attr.config);
		set(&code, R2, 0);
		lea(&code, R3, FP, -RECORD_SIZE);
		set(&code, R4, RECORD_SIZE);
		call_kfunc(
			&code,
			kernel_function(kernel, TRACEFS_MODULE_NAME, "tracefs_bpf_output").btf_id);
	}
	program = program_link(&code, 0, &kind, &d);
	kernel_unlock(kernel);
	kernel_free(kernel);
	fd = perf_open(&clock, -1, 0);
	if (program < 0 || fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_BPF, program))
		errx(1, "cannot start the writer: %s", d.text);
}

static int ring_open(void)
{
	int fd;

	/* A mount may have the channel. */
	while ((fd = perf_open(&ring_attr, -1, 0)) == -EBUSY)
		ring_attr.config++;
	return fd;
}

static void *must_map(int fd, size_t size, int protection, size_t offset)
{
	void *memory = mmap(NULL, size, protection, MAP_SHARED, fd, (off_t)offset);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	return memory;
}

/* Lets records come, and returns how far the ring has got. */
static u64 ring_run(int fd)
{
	u64 head = 0;

	ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
	usleep(30000);
	if (read(fd, &head, sizeof(head)) != sizeof(head))
		err(1, "read");
	return head;
}

static void ring_misuse(int fd, int protection)
{
	const u64 tails[] = { ~0ULL, 1ULL << 63, 3, 1ULL << 40 };
	struct perf_event_mmap_page *page = must_map(fd, 2 * PAGE, PROT_READ | PROT_WRITE, 0);
	void *aux;

	if (ring_run(fd))
		errx(1, "an event with no AUX area holds records");
	page->aux_offset = 2 * PAGE;
	page->aux_size = PAGE;
	for (int round = 0; round < ROUNDS; round++) {
		u64 before = page->aux_head;
		int patience = 200;

		ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
		page->aux_tail = before;
		aux = must_map(fd, PAGE, protection, 2 * PAGE);
		while (ring_run(fd) <= before)
			if (!--patience)
				errx(1, "no record came in round %d", round);
		page->aux_tail = tails[round];
		if (round % 2)
			ring_run(fd);
		munmap(aux, PAGE);
		ring_run(fd);
	}
	munmap(page, 2 * PAGE);
	close(fd);
}

/* Returns the step that failed, with errno set, or NULL. */
static const char *ring_try(int *fd, struct perf_event_mmap_page **page, void **aux)
{
	const int protection = PROT_READ | PROT_WRITE;

	*fd = ring_open();
	if (*fd < 0) {
		errno = -*fd;
		return "open";
	}
	*page = mmap(NULL, 2 * PAGE, protection, MAP_SHARED, *fd, 0);
	if (*page == MAP_FAILED)
		return "data";
	/* Through a system call: a page fault that fails would kill us. */
	if (madvise(*page, PAGE, MADV_POPULATE_WRITE) && errno == ENOMEM)
		return "data";
	(*page)->aux_offset = 2 * PAGE;
	(*page)->aux_size = 4 * PAGE;
	*aux = mmap(NULL, 4 * PAGE, protection, MAP_SHARED, *fd, 2 * PAGE);
	return *aux == MAP_FAILED ? "aux" : NULL;
}

static void ring_starve(void)
{
	int switch_fd = open("/proc/thread-self/fail-nth", O_RDWR);
	char left[16] = "0";

	for (int nth = 1; left[0] == '0'; nth++) {
		struct perf_event_mmap_page *page = MAP_FAILED;
		void *aux = MAP_FAILED;
		const char *step;
		int fd, error;

		if (write(switch_fd, left, sprintf(left, "%d", nth)) < 0)
			err(1, "fail-nth");
		step = ring_try(&fd, &page, &aux);
		error = errno;
		if (pread(switch_fd, left, sizeof(left), 0) < 0)
			left[0] = '0';
		if (write(switch_fd, "0", 1) < 0 && write(switch_fd, "0", 1) < 0)
			err(1, "fail-nth");
		if (step)
			printf("%s %s\n", step, strerrorname_np(error));
		else
			ring_run(fd);
		munmap(aux, 4 * PAGE);
		munmap(page, 2 * PAGE);
		fd_close(&fd);
	}
}

int main(int argc, char **argv)
{
	int fd;

	if (argc != 2)
		errx(2, "usage: ring-abuse misbehave|open|starve");
	ring_attr.type =
		system_number("/sys/bus/event_source/devices/" TRACEFS_MODULE_NAME "/type");
	ring_attr.config = (u64)getpid() * TRACEFS_CHANNELS;
	if (streq(argv[1], "starve")) {
		ring_starve();
		return 0;
	}
	fd = ring_open();
	if (fd < 0)
		errx(1, "cannot open the PMU: %s", strerror(-fd));
	if (streq(argv[1], "open"))
		return 0;
	writer_start();
	/* Keeps the channel between the two. */
	if (ring_open() < 0)
		errx(1, "cannot open a second event");
	ring_misuse(fd, PROT_READ | PROT_WRITE);
	ring_misuse(ring_open(), PROT_READ);
	return 0;
}
