// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <sys/socket.h>

#include "process/message.h"

#define ITEM_ALIGNMENT 16

void message_put(struct message *p, const void *item, size_t size)
{
	static const u8 padding[ITEM_ALIGNMENT];

	text_add(&p->bytes, (u64[ITEM_ALIGNMENT / 8]){ size }, ITEM_ALIGNMENT);
	text_add(&p->bytes, item, size);
	text_add(&p->bytes, padding, ALIGN(size, ITEM_ALIGNMENT) - size);
}

void message_put_string(struct message *p, const char *string)
{
	message_put(p, string, strlen(string) + 1);
}

void message_put_fd(struct message *p, int fd)
{
	p->bytes.failed |= fd < 0;
	if (fd >= 0)
		p->fds[p->fd_count++] = fd;
}

void message_lend_fd(struct message *p, int fd)
{
	message_put_fd(p, fcntl(fd, F_DUPFD_CLOEXEC, 0));
}

void *message_take_array(struct message *p, size_t each, size_t *count)
{
	size_t left = p->bytes.length - min(p->taken, p->bytes.length), size;
	char *item;

	*count = 0;
	if (left < ITEM_ALIGNMENT)
		return NULL;
	item = p->bytes.data + p->taken;
	memcpy(&size, item, sizeof(size));
	if (size > left - ITEM_ALIGNMENT || size % each)
		return NULL;
	p->taken += ITEM_ALIGNMENT + ALIGN(size, ITEM_ALIGNMENT);
	*count = size / each;
	return item + ITEM_ALIGNMENT;
}

void *message_take(struct message *p, size_t size)
{
	size_t count;
	void *item = message_take_array(p, size, &count);

	return count == 1 ? item : NULL;
}

const char *message_take_string(struct message *p)
{
	size_t size;
	const char *string = message_take_array(p, 1, &size);

	return size && !string[size - 1] ? string : NULL;
}

bool message_take_copy(struct message *p, size_t each, void *vec)
{
	size_t count;
	const void *items = message_take_array(p, each, &count);
	vec(char) copy = { count ? budget_realloc(NULL, 0, count * each) : NULL, count,
			   count * each };

	if (!copy.items)
		return items && !count;
	memcpy(copy.items, items, copy.bytes);
	memcpy(vec, &copy, sizeof(copy));
	return true;
}

void message_free(struct message *p)
{
	while (p->fd_count)
		fd_close(&p->fds[--p->fd_count]);
	text_free(&p->bytes);
	*p = (struct message){};
}

bool bytes_send(int socket, const void *data, size_t size, const struct message *with)
{
	_Alignas(struct cmsghdr) char room[CMSG_SPACE(sizeof(with->fds))] = {};
	struct msghdr m = { .msg_iov = &(struct iovec){ (void *)data, size }, .msg_iovlen = 1 };
	size_t fd_bytes = with ? with->fd_count * sizeof(int) : 0;

	if (fd_bytes) {
		m.msg_control = room;
		m.msg_controllen = CMSG_SPACE(fd_bytes);
		*CMSG_FIRSTHDR(&m) = (struct cmsghdr){ CMSG_LEN(fd_bytes), SOL_SOCKET, SCM_RIGHTS };
		memcpy(CMSG_DATA(CMSG_FIRSTHDR(&m)), with->fds, fd_bytes);
	}
	return !size || sendmsg(socket, &m, MSG_NOSIGNAL) == (ssize_t)size;
}

ssize_t bytes_receive(int socket, void *data, size_t size, int flags, struct message *with)
{
	_Alignas(struct cmsghdr) char room[CMSG_SPACE(sizeof(with->fds))];
	struct msghdr m = { .msg_iov = &(struct iovec){ data, size }, .msg_iovlen = 1 };
	const struct cmsghdr *rights;
	ssize_t got;

	if (!with->fd_count) {
		m.msg_control = room;
		m.msg_controllen = sizeof(room);
	}
	got = recvmsg(socket, &m, flags | MSG_CMSG_CLOEXEC);
	rights = got > 0 ? CMSG_FIRSTHDR(&m) : NULL;
	if (rights) {
		with->fd_count = (int)((rights->cmsg_len - CMSG_LEN(0)) / sizeof(int));
		memcpy(with->fds, CMSG_DATA(rights), with->fd_count * sizeof(int));
	}
	return got;
}

int descriptor_park(int fd)
{
	int ends[2];
	bool is_sent;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return -errno;
	is_sent = bytes_send(ends[0], "", 1, &(struct message){ .fds = { fd }, .fd_count = 1 });
	close(ends[0]);
	if (!is_sent)
		fd_close(&ends[1]);
	return is_sent ? ends[1] : -ENOMEM;
}

int descriptor_peek(int socket)
{
	struct message with = {};
	char byte;

	bytes_receive(socket, &byte, 1, MSG_PEEK | MSG_DONTWAIT, &with);
	return with.fd_count ? with.fds[0] : -EBADF;
}
