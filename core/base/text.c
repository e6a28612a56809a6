// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <stdarg.h>

#include "base/text.h"
#include "base/budget.h"

char *text_grow(struct text *t, size_t size)
{
	size_t capacity = max(2 * t->capacity, t->length + size + 64);
	char *data = t->failed ? NULL : budget_realloc(t->data, t->capacity, capacity);

	if (!data) {
		t->failed = true;
		return NULL;
	}
	t->data = data;
	t->capacity = capacity;
	return data + t->length;
}

void text_printf(struct text *t, const char *fmt, ...)
{
	size_t room = 128;
	va_list args;
	char *end;

	while ((end = text_reserve(t, room))) {
		int length;

		va_start(args, fmt);
		length = vsnprintf(end, room + 1, fmt, args);
		va_end(args);
		if (length < 0)
			return;
		if ((size_t)length <= room) {
			t->length += length;
			return;
		}
		room = length;
	}
}

const char *text_string(struct text *t)
{
	char *end = text_reserve(t, 0);

	if (!end)
		return "";
	*end = '\0';
	return t->data;
}

char *path_format_in(char path[PATH_MAX], const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vsnprintf(path, PATH_MAX, fmt, args);
	va_end(args);
	return path;
}

int text_read_file(struct text *t, int dir_fd, const char *path)
{
	int fd __cleanup(fd_close) = openat(dir_fd, path, O_RDONLY | O_CLOEXEC);
	char *end;

	if (fd < 0)
		return -errno;
	while ((end = text_reserve(t, 4096))) {
		ssize_t got = read(fd, end, t->capacity - t->length - 1);

		end[max(got, 0)] = '\0';
		if (got <= 0)
			return got ? -errno : 0;
		t->length += got;
	}
	return -ENOMEM;
}

char *text_next_line(char **rest)
{
	return *rest && **rest ? strsep(rest, "\n") : NULL;
}

void text_free(struct text *t)
{
	budget_free(t->data, t->capacity);
	*t = (struct text){};
}
