// SPDX-License-Identifier: GPL-2.0-only
/* The kernel's headers are used where possible: the C library's O_LARGEFILE, for one, is 0. */
#include <asm/ioctls.h>
#include <linux/fadvise.h>
#include <linux/fcntl.h>
#include <linux/futex.h>
#include <linux/memfd.h>
#include <linux/mman.h>
#include <linux/mount.h>
#include <linux/prctl.h>
#include <linux/random.h>
#include <linux/sched.h>
#include <netinet/in.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "record/names.h"

#define SOCKET_TYPE_MASK 0xf

/* clang-format off */
#define N(name) { (u64)(name), #name }
#define ITEMS(...) \
	.items = (struct named[]){ __VA_ARGS__ }, \
	.count = ARRAY_SIZE(((struct named[]){ __VA_ARGS__ }))
/*
 * A value is ONE_OF the names, or ANY_OF them as flags. MIXED has one name for the bits under the
 * mask, and flags for the rest.
 */
#define ONE_OF(...) { ITEMS(__VA_ARGS__) }
#define ANY_OF(...) { ITEMS(__VA_ARGS__), .flags = true }
#define MIXED(mask, ...) { ITEMS(__VA_ARGS__), .flags = true, .choice = (mask) }

#define AT_FLAGS \
	N(AT_SYMLINK_NOFOLLOW), N(AT_SYMLINK_FOLLOW), N(AT_NO_AUTOMOUNT), N(AT_EMPTY_PATH), \
	N(AT_STATX_FORCE_SYNC), N(AT_STATX_DONT_SYNC), N(AT_RECURSIVE)
#define CLONE_FLAGS \
	N(CLONE_VM), N(CLONE_FS), N(CLONE_FILES), N(CLONE_SIGHAND), N(CLONE_PIDFD), \
	N(CLONE_PTRACE), N(CLONE_VFORK), N(CLONE_PARENT), N(CLONE_THREAD), N(CLONE_NEWNS), \
	N(CLONE_SYSVSEM), N(CLONE_SETTLS), N(CLONE_PARENT_SETTID), N(CLONE_CHILD_CLEARTID), \
	N(CLONE_UNTRACED), N(CLONE_CHILD_SETTID), N(CLONE_NEWCGROUP), N(CLONE_NEWUTS), \
	N(CLONE_NEWIPC), N(CLONE_NEWUSER), N(CLONE_NEWPID), N(CLONE_NEWNET), N(CLONE_IO)

/* A flag that includes another comes before it. */
const struct name_set name_sets[] = {
	[NAMES_CLOCK] = { "timerfd_create:1", ONE_OF(N(CLOCK_REALTIME), N(CLOCK_MONOTONIC),
		N(CLOCK_PROCESS_CPUTIME_ID), N(CLOCK_THREAD_CPUTIME_ID), N(CLOCK_MONOTONIC_RAW),
		N(CLOCK_REALTIME_COARSE), N(CLOCK_MONOTONIC_COARSE), N(CLOCK_BOOTTIME),
		N(CLOCK_REALTIME_ALARM), N(CLOCK_BOOTTIME_ALARM), N(CLOCK_TAI)) },
	[NAMES_FAMILY] = { "socket:1 socketpair:1", ONE_OF(N(AF_UNSPEC), N(AF_UNIX), N(AF_INET),
		N(AF_INET6), N(AF_NETLINK), N(AF_PACKET), N(AF_CAN), N(AF_BLUETOOTH), N(AF_ALG),
		N(AF_VSOCK), N(AF_XDP)) },
	[NAMES_IOCTL] = { "ioctl:2", ONE_OF(N(TCGETS), N(TCSETS), N(TCSETSW), N(TCSETSF), N(TCFLSH),
		N(TIOCSCTTY), N(TIOCGPGRP), N(TIOCSPGRP), N(TIOCOUTQ), N(TIOCGWINSZ), N(TIOCSWINSZ),
		N(FIONREAD), N(FIONBIO), N(TIOCNOTTY), N(TIOCGPTN), N(TIOCSPTLCK), N(FIONCLEX),
		N(FIOCLEX), N(FIOASYNC)) },
	[NAMES_OPEN] = { "open:2 mq_open:2 openat:3 open_by_handle_at:3", MIXED(O_ACCMODE,
		N(O_RDONLY), N(O_WRONLY), N(O_RDWR), N(O_CREAT), N(O_EXCL), N(O_NOCTTY), N(O_TRUNC),
		N(O_APPEND), N(O_NONBLOCK), N(O_SYNC), N(O_DSYNC), N(FASYNC), N(O_DIRECT),
		N(O_LARGEFILE), N(O_TMPFILE), N(O_DIRECTORY), N(O_NOFOLLOW), N(O_NOATIME),
		N(O_CLOEXEC), N(O_PATH)) },
	{ "access:2 faccessat:3 faccessat2:3", { ITEMS(N(R_OK), N(W_OK), N(X_OK)), .flags = true,
		.none = "F_OK" } },
	{ "faccessat2:4", ANY_OF(N(AT_EACCESS), AT_FLAGS) },
	{ "madvise:3", ONE_OF(N(MADV_NORMAL), N(MADV_RANDOM), N(MADV_SEQUENTIAL), N(MADV_WILLNEED),
		N(MADV_DONTNEED), N(MADV_FREE), N(MADV_REMOVE), N(MADV_DONTFORK), N(MADV_DOFORK),
		N(MADV_MERGEABLE), N(MADV_UNMERGEABLE), N(MADV_HUGEPAGE), N(MADV_NOHUGEPAGE),
		N(MADV_DONTDUMP), N(MADV_DODUMP), N(MADV_WIPEONFORK), N(MADV_KEEPONFORK),
		N(MADV_COLD), N(MADV_PAGEOUT), N(MADV_POPULATE_READ), N(MADV_POPULATE_WRITE)) },
	{ "statx:3 newfstatat:4 utimensat:4 fchmodat2:4 fchownat:5 linkat:5 execveat:5 "
		"name_to_handle_at:5", ANY_OF(AT_FLAGS) },
	{ "clone:1", MIXED(CSIGNAL, N(SIGCHLD), CLONE_FLAGS) },
	{ "pipe2:2 dup3:3", ANY_OF(N(O_NONBLOCK), N(O_DIRECT), N(O_CLOEXEC)) },
	{ "epoll_create1:1", ANY_OF(N(EPOLL_CLOEXEC)) },
	{ "epoll_ctl:2", ONE_OF(N(EPOLL_CTL_ADD), N(EPOLL_CTL_DEL), N(EPOLL_CTL_MOD)) },
	{ "eventfd2:2", ANY_OF(N(EFD_SEMAPHORE), N(EFD_CLOEXEC), N(EFD_NONBLOCK)) },
	{ "fcntl:2", ONE_OF(N(F_DUPFD), N(F_GETFD), N(F_SETFD), N(F_GETFL), N(F_SETFL), N(F_GETLK),
		N(F_SETLK), N(F_SETLKW), N(F_SETOWN), N(F_GETOWN), N(F_SETSIG), N(F_GETSIG),
		N(F_SETOWN_EX), N(F_GETOWN_EX), N(F_OFD_GETLK), N(F_OFD_SETLK), N(F_OFD_SETLKW),
		N(F_SETLEASE), N(F_GETLEASE), N(F_NOTIFY), N(F_DUPFD_CLOEXEC), N(F_SETPIPE_SZ),
		N(F_GETPIPE_SZ), N(F_ADD_SEALS), N(F_GET_SEALS)) },
	{ "fadvise64:4", ONE_OF(N(POSIX_FADV_NORMAL), N(POSIX_FADV_RANDOM),
		N(POSIX_FADV_SEQUENTIAL), N(POSIX_FADV_WILLNEED), N(POSIX_FADV_DONTNEED),
		N(POSIX_FADV_NOREUSE)) },
	{ "futex:2", MIXED(FUTEX_PRIVATE_FLAG - 1, N(FUTEX_WAIT), N(FUTEX_WAKE), N(FUTEX_REQUEUE),
		N(FUTEX_CMP_REQUEUE), N(FUTEX_WAKE_OP), N(FUTEX_LOCK_PI), N(FUTEX_UNLOCK_PI),
		N(FUTEX_TRYLOCK_PI), N(FUTEX_WAIT_BITSET), N(FUTEX_WAKE_BITSET),
		N(FUTEX_WAIT_REQUEUE_PI), N(FUTEX_CMP_REQUEUE_PI), N(FUTEX_LOCK_PI2),
		N(FUTEX_PRIVATE_FLAG), N(FUTEX_CLOCK_REALTIME)) },
	{ "setsockopt:2 getsockopt:2", ONE_OF(N(SOL_SOCKET), N(IPPROTO_IP), N(IPPROTO_TCP),
		N(IPPROTO_UDP), N(IPPROTO_IPV6), N(SOL_PACKET), N(SOL_NETLINK), N(SOL_TLS)) },
	{ "flock:2", ANY_OF(N(LOCK_SH), N(LOCK_EX), N(LOCK_NB), N(LOCK_UN)) },
	{ "mmap:4", MIXED(MAP_TYPE, N(MAP_SHARED), N(MAP_PRIVATE), N(MAP_SHARED_VALIDATE),
		N(MAP_FIXED), N(MAP_ANONYMOUS), N(MAP_GROWSDOWN), N(MAP_DENYWRITE),
		N(MAP_EXECUTABLE), N(MAP_LOCKED), N(MAP_NORESERVE), N(MAP_POPULATE),
		N(MAP_NONBLOCK), N(MAP_STACK), N(MAP_HUGETLB), N(MAP_SYNC),
		N(MAP_FIXED_NOREPLACE)) },
	{ "memfd_create:2", ANY_OF(N(MFD_CLOEXEC), N(MFD_ALLOW_SEALING), N(MFD_HUGETLB)) },
	{ "sendmsg:3 recvmsg:3 sendto:4 recvfrom:4 sendmmsg:4 recvmmsg:4", ANY_OF(N(MSG_OOB),
		N(MSG_PEEK), N(MSG_DONTROUTE), N(MSG_TRUNC), N(MSG_DONTWAIT), N(MSG_EOR),
		N(MSG_WAITALL), N(MSG_CONFIRM), N(MSG_ERRQUEUE), N(MSG_NOSIGNAL), N(MSG_MORE),
		N(MSG_WAITFORONE), N(MSG_ZEROCOPY), N(MSG_FASTOPEN), N(MSG_CMSG_CLOEXEC)) },
	{ "mount:4", ANY_OF(N(MS_RDONLY), N(MS_NOSUID), N(MS_NODEV), N(MS_NOEXEC),
		N(MS_SYNCHRONOUS), N(MS_REMOUNT), N(MS_DIRSYNC), N(MS_NOSYMFOLLOW), N(MS_NOATIME),
		N(MS_NODIRATIME), N(MS_BIND), N(MS_MOVE), N(MS_REC), N(MS_SILENT), N(MS_UNBINDABLE),
		N(MS_PRIVATE), N(MS_SLAVE), N(MS_SHARED), N(MS_RELATIME), N(MS_STRICTATIME),
		N(MS_LAZYTIME)) },
	{ "prctl:1", ONE_OF(N(PR_SET_PDEATHSIG), N(PR_GET_PDEATHSIG), N(PR_GET_DUMPABLE),
		N(PR_SET_DUMPABLE), N(PR_GET_KEEPCAPS), N(PR_SET_KEEPCAPS), N(PR_SET_NAME),
		N(PR_GET_NAME), N(PR_GET_SECCOMP), N(PR_SET_SECCOMP), N(PR_CAPBSET_READ),
		N(PR_CAPBSET_DROP), N(PR_GET_SECUREBITS), N(PR_SET_SECUREBITS),
		N(PR_SET_TIMERSLACK), N(PR_GET_TIMERSLACK), N(PR_SET_MM), N(PR_SET_CHILD_SUBREAPER),
		N(PR_GET_CHILD_SUBREAPER), N(PR_SET_NO_NEW_PRIVS), N(PR_GET_NO_NEW_PRIVS),
		N(PR_SET_THP_DISABLE), N(PR_GET_THP_DISABLE), N(PR_CAP_AMBIENT), N(PR_SET_PTRACER),
		N(PR_SET_VMA)) },
	{ "getpriority:1 setpriority:1", ONE_OF(N(PRIO_PROCESS), N(PRIO_PGRP), N(PRIO_USER)) },
	{ "mmap:3 mprotect:3 pkey_mprotect:3", { ITEMS(N(PROT_READ), N(PROT_WRITE), N(PROT_EXEC),
		N(PROT_GROWSDOWN), N(PROT_GROWSUP)), .flags = true, .none = "PROT_NONE" } },
	{ "getrandom:3", ANY_OF(N(GRND_NONBLOCK), N(GRND_RANDOM), N(GRND_INSECURE)) },
	{ "mremap:4", ANY_OF(N(MREMAP_MAYMOVE), N(MREMAP_FIXED), N(MREMAP_DONTUNMAP)) },
	{ "renameat2:5", ANY_OF(N(RENAME_NOREPLACE), N(RENAME_EXCHANGE), N(RENAME_WHITEOUT)) },
	{ "getrlimit:1 setrlimit:1 prlimit64:2", ONE_OF(N(RLIMIT_CPU), N(RLIMIT_FSIZE),
		N(RLIMIT_DATA), N(RLIMIT_STACK), N(RLIMIT_CORE), N(RLIMIT_RSS), N(RLIMIT_NPROC),
		N(RLIMIT_NOFILE), N(RLIMIT_MEMLOCK), N(RLIMIT_AS), N(RLIMIT_LOCKS),
		N(RLIMIT_SIGPENDING), N(RLIMIT_MSGQUEUE), N(RLIMIT_NICE), N(RLIMIT_RTPRIO),
		N(RLIMIT_RTTIME)) },
	{ "lseek:3", ONE_OF(N(SEEK_SET), N(SEEK_CUR), N(SEEK_END), N(SEEK_DATA), N(SEEK_HOLE)) },
	{ "shutdown:2", ONE_OF(N(SHUT_RD), N(SHUT_WR), N(SHUT_RDWR)) },
	{ "rt_sigprocmask:1", ONE_OF(N(SIG_BLOCK), N(SIG_UNBLOCK), N(SIG_SETMASK)) },
	{ "accept4:4", ANY_OF(N(SOCK_CLOEXEC), N(SOCK_NONBLOCK)) },
	{ "socket:2 socketpair:2", MIXED(SOCKET_TYPE_MASK, N(SOCK_STREAM), N(SOCK_DGRAM),
		N(SOCK_RAW), N(SOCK_SEQPACKET), N(SOCK_CLOEXEC), N(SOCK_NONBLOCK)) },
	{ "msync:3", ANY_OF(N(MS_ASYNC), N(MS_INVALIDATE), N(MS_SYNC)) },
	{ "clock_nanosleep:2 timer_settime:2", ANY_OF(N(TIMER_ABSTIME)) },
	{ "unlinkat:3", ANY_OF(N(AT_REMOVEDIR)) },
	{ "unshare:1 setns:2", ANY_OF(CLONE_FLAGS, N(CLONE_NEWTIME)) },
	{ "wait4:3 waitid:4", ANY_OF(N(WNOHANG), N(WSTOPPED), N(WEXITED), N(WCONTINUED), N(WNOWAIT),
		N(__WNOTHREAD), N(__WALL), N(__WCLONE)) },
	/* These masks and modes are never shown by name. */
	{ "", ONE_OF(N(O_ACCMODE), N(AT_FDCWD), N(S_IFMT), N(S_IFSOCK), N(S_IFLNK), N(S_IFREG),
		N(S_IFBLK), N(S_IFDIR), N(S_IFCHR), N(S_IFIFO), N(S_ISUID), N(S_ISGID), N(S_ISVTX),
		N(S_IRUSR), N(S_IWUSR), N(S_IXUSR), N(S_IRGRP), N(S_IWGRP), N(S_IXGRP), N(S_IROTH),
		N(S_IWOTH), N(S_IXOTH)) },
	{},
};
/* clang-format on */

bool syscall_constant_find(const char *name, u64 *value)
{
	for (const struct name_set *set = name_sets; set->arguments; set++)
		if (names_parse(&set->names, name, value))
			return true;
	return false;
}
