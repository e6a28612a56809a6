// SPDX-License-Identifier: GPL-2.0-only
/* Lists the kernel's BPF objects by their ids. Unlike bpftool, it loads none itself. */
#include <err.h>
#include <errno.h>
#include <linux/bpf.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static void list(const char *kind, enum bpf_cmd next)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	for (; !syscall(SYS_bpf, next, &attr, sizeof(attr)); attr.start_id = attr.next_id)
		printf("%s %u\n", kind, attr.next_id);
	if (errno != ENOENT)
		err(1, "bpf");
}

int main(void)
{
	list("program", BPF_PROG_GET_NEXT_ID);
	list("map", BPF_MAP_GET_NEXT_ID);
	list("link", BPF_LINK_GET_NEXT_ID);
	return 0;
}
