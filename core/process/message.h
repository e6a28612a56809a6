/* SPDX-License-Identifier: GPL-2.0-only */
/* The daemon and an inspector exchange messages: sequences of items, with descriptors. */
#pragma once

#include "base/text.h"
#include "base/vec.h"

#define MESSAGE_FDS 2

/* A zeroed message is empty. A message owns its descriptors. */
struct message {
	struct text bytes;
	size_t taken; /* how many of the bytes have been read */
	int fds[MESSAGE_FDS], fd_count;
};

/* Each item keeps its size and is aligned for any type. A failure sets bytes.failed. */
void message_put(struct message *p, const void *item, size_t size);
void message_put_string(struct message *p, const char *string);
#define message_put_vec(p, v) message_put(p, (v)->items, (v)->count * sizeof(*(v)->items))
/* "put" takes over the descriptor, which may be a negative errno. "lend" duplicates it. */
void message_put_fd(struct message *p, int fd);
void message_lend_fd(struct message *p, int fd);
/* These take the next item, and return NULL if it is missing or is not of that kind. */
void *message_take(struct message *p, size_t size);
void *message_take_array(struct message *p, size_t each, size_t *count);
const char *message_take_string(struct message *p);
/* Copies the next item into an empty vec. Returns false if it is missing or too large. */
#define message_take_vec(p, v) message_take_copy(p, sizeof(*(v)->items), v)
bool message_take_copy(struct message *p, size_t each, void *vec);
void message_free(struct message *p);

/* These move bytes over a Unix socket, and with them the descriptors of a message. */
bool bytes_send(int socket, const void *data, size_t size, const struct message *with);
ssize_t bytes_receive(int socket, void *data, size_t size, int flags, struct message *with);

/*
 * Returns a socket that keeps the file open, or a negative errno. Closing the socket does not wait
 * for the file system, as closing the file can.
 */
int descriptor_park(int fd);
/* Returns a new descriptor for the file that the socket keeps, or a negative errno. */
int descriptor_peek(int socket);
