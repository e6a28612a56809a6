// SPDX-License-Identifier: GPL-2.0-only
/*
 * Workloads whose counts are known, with a function for each way to do a thing.
 *
 *   holder locks     takes each kind of lock, and exits with one held
 *   holder throws    throws and rethrows, and ends by an exception that nothing catches
 *   holder pages F   reads, maps and writes a file or disk of 300 pages, between two stops
 *   holder orphan    ends its main thread; another makes 5 seeks once its input has ended
 */
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <fcntl.h>
#include <pthread.h>
#include <stdexcept>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <threads.h>

#include "../seek.h"

#define TIMES(n) for (int i = 0; i < (n); i++)

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static const timespec past = {};

static void plain()
{
	pthread_mutex_lock(&mutex);
	usleep(20000);
	pthread_mutex_unlock(&mutex);
}

static void tried()
{
	if (pthread_mutex_trylock(&mutex) || pthread_mutex_trylock(&mutex) != EBUSY)
		abort();
	pthread_mutex_unlock(&mutex);
}

static void timed()
{
	pthread_mutex_timedlock(&mutex, &past);
	pthread_mutex_unlock(&mutex);
	pthread_mutex_clocklock(&mutex, CLOCK_MONOTONIC, &past);
	pthread_mutex_unlock(&mutex);
}

/* It is held once, and its sleep is outside the inner pair. */
static void nested()
{
	pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

	TIMES(2) pthread_mutex_lock(&recursive);
	pthread_mutex_unlock(&recursive);
	usleep(20000);
	pthread_mutex_unlock(&recursive);
}

/* It is held twice, but not during the wait. */
static void waits()
{
	pthread_cond_t never = PTHREAD_COND_INITIALIZER;
	timespec soon;

	clock_gettime(CLOCK_REALTIME, &soon);
	soon.tv_nsec += 20000000;
	soon.tv_sec += soon.tv_nsec / 1000000000;
	soon.tv_nsec %= 1000000000;
	pthread_mutex_lock(&mutex);
	pthread_cond_timedwait(&never, &mutex, &soon);
	pthread_mutex_unlock(&mutex);
}

static void shared()
{
	pthread_rwlock_rdlock(&rwlock);
	pthread_rwlock_unlock(&rwlock);
	pthread_rwlock_timedwrlock(&rwlock, &past);
	pthread_rwlock_tryrdlock(&rwlock);
	pthread_rwlock_unlock(&rwlock);
}

static void spins()
{
	pthread_spinlock_t lock;

	pthread_spin_init(&lock, 0);
	pthread_spin_lock(&lock);
	pthread_spin_unlock(&lock);
}

static void standard()
{
	mtx_t lock;

	mtx_init(&lock, mtx_plain);
	mtx_lock(&lock);
	mtx_unlock(&lock);
}

static void keeps()
{
	pthread_mutex_lock(&mutex);
}

struct refusal {};

static void own()
{
	throw refusal();
}

static void number()
{
	throw 7;
}

static void again()
{
	try {
		throw std::runtime_error("first");
	} catch (...) {
		throw;
	}
}

static void later()
{
	try {
		std::rethrow_exception(std::make_exception_ptr(std::range_error("kept")));
	} catch (...) {
		throw;
	}
}

static void swallow(void (*thrower)(), int count)
{
	TIMES(count) try {
		thrower();
	} catch (const std::exception &) {
	} catch (...) {
	}
}

/* It asks for all the pages twice, for 2 with two bytes, and for 10 by a splice; 3 faults follow. */
static void pages(const char *path)
{
	static char block[3 * 4096];
	int fd = open(path, O_RDWR), null = open("/dev/null", O_WRONLY);
	off_t start = 0;
	long sum = 0;

	/* Then its own code makes no faults. */
	mlockall(MCL_CURRENT);
	raise(SIGSTOP);
	TIMES(200) sum += pread(fd, block, sizeof(block), i % 100 * sizeof(block));
	sum += pread(fd, block, 2, 4095) + sendfile(null, fd, &start, 10 * 4096);
	TIMES(3) sum += *(volatile char *)mmap(nullptr, 1, PROT_READ, MAP_SHARED, fd, 0);
	/* A page that is dirty already does not count again. */
	TIMES(40) sum += pwrite(fd, block, 4096, i % 20 * 4096);
	if (sum != 650 * 4096 + 2)
		abort();
	raise(SIGSTOP);
}

static void *seeker(void *)
{
	char byte;

	if (!read(0, &byte, 1))
		TIMES(5) seek(i + 1);
	return nullptr;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc == 2 && !strcmp(argv[1], "locks")) {
		TIMES(3) plain();
		TIMES(4) tried();
		TIMES(5) timed();
		TIMES(2) nested();
		waits();
		TIMES(6) shared();
		TIMES(7) spins();
		TIMES(8) standard();
		keeps();
	} else if (argc == 2 && !strcmp(argv[1], "throws")) {
		swallow(number, 5);
		swallow(own, 4);
		swallow(again, 3);
		swallow(later, 1);
		std::set_terminate([] { _exit(0); });
		throw 1.5;
	} else if (argc == 3 && !strcmp(argv[1], "pages")) {
		pages(argv[2]);
	} else if (argc == 2 && !strcmp(argv[1], "orphan")) {
		pthread_create(&thread, nullptr, seeker, nullptr);
		pthread_exit(nullptr);
	} else {
		return 2;
	}
}
