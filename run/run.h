/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * tracefs-run(8) uses a mount only through its files, as a script would. It has one thread and two
 * children, the daemon and the command. A function that cannot go on says why and exits, and
 * main.c ends both children then.
 */
#pragma once

#include <err.h>
#include <fcntl.h>
#include <signal.h>

#include "process/process.h"

#define STATUS_USAGE 2
#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND 127
#define STATUS_OF_SIGNAL(number) (128 + (number))
#define BLANKS " \t"

typedef vec(char *) string_list;

static inline void *must_have(void *memory)
{
	if (!memory)
		errx(1, "out of memory");
	return memory;
}

static inline void string_add(string_list *list, const char *s)
{
	*(char **)must_have(vec_push(list)) = must_have(strdup(s));
}

static inline void strings_free(string_list *list)
{
	vec_for_each(s, list)
		free(*s);
	vec_free(list);
}

static inline bool has_suffix(const char *s, const char *suffix)
{
	return strlen(s) >= strlen(suffix) && streq(s + strlen(s) - strlen(suffix), suffix);
}

static inline char *text_whole(struct text *t)
{
	text_string(t);
	return must_have(t->failed ? NULL : t->data);
}

/* paths.c */
extern const char daemon_path[], recipes_path[];

/* options.c */
struct options {
	struct text mount; /* the daemon's options */
	struct text scope; /* a line for ctl, or empty */
	pid_t pid;
	u64 duration_ns; /* or FOREVER */
	const char *output; /* or NULL */
	const char *suffix; /* of the files to print; NULL leaves that to the kind of output */
	bool quiet;
	string_list recipes; /* their texts; the definitions come last, as one */
	char **command; /* or NULL */
};

void options_parse(int argc, char **argv, struct options *o);

/* mount.c. Paths are relative to the top of the mount. */
extern int mount_fd, daemon_pidfd;

void mount_start(const char *options);
/* Ends the daemon and waits for it. A signal handler may call this. */
void mount_end(void);
/* Stops the tracing. A signal handler may call this. */
void mount_stop(void);
_Noreturn void mount_fail(const char *path);
bool mount_has(const char *path);
int mount_open(const char *path, int flags);
/* Returns the contents of a finite file. They last until the next such call, also of those below. */
char *mount_read(const char *path);
/* Reads the value on a "key value" line, or "". */
const char *mount_value(const char *path, const char *key);
/* Lists the path of that file of each probe that has it, in the order of the probes' names. */
string_list mount_list(const char *file);
/* Lists the names in a folder, in order. Returns false, and sets errno, if it cannot. */
bool folder_list(int dir_fd, const char *path, string_list *out);
/* Returns NAME of probes/NAME/table. It lasts until the next call. */
const char *folder_name(const char *path);
/* These write lines to ctl. If they are refused, the first reads why, and the second exits. */
const char *ctl_offer(const char *fmt, ...) __printf(1, 2);
void ctl_tell(const char *lines);

/* command.c */
extern char command_program[PATH_MAX]; /* its real path, or empty */
extern int command_pidfd;

/* Forks the process, which keeps all that this one has inherited, and waits to be released. */
pid_t command_fork(char **command);
void command_release(void);
/* Asks it to end, if it has not. A signal handler may call this and the next. */
void command_end(void);
/* Returns its status as a shell would, or 0 if there is no command. */
int command_wait(void);

/* recipe.c */
void recipes_list(void);
/* Adds the recipe of that name or path to the list, or else the definition to the text. */
void recipe_take(const char *word, string_list *recipes, struct text *definitions);
/* Cuts the next word off *rest, in place. Returns NULL at the end. */
char *word_next(char **rest);
/* Lists what follows "#NAME" in each of the recipe's lines that start so. */
string_list directives_find(const char *recipe, const char *name);

/* also.c: does what one "#also" asks for. pid is that of -p, or 0. */
void also_follow(const char *recipe, char *directive, pid_t pid, bool quiet);

/* output.c. Those that return an int give 0, or the negative errno of the output. */
struct output {
	const char *suffix;
	char *whole; /* the one file that -w asks for in place of records and tables, or NULL */
	bool is_of_table; /* that file is made of no records */
	string_list tables;
	char *records; /* the folder that has them */
	int stream_fd; /* -1 for a flight recorder */
};

/* Finds the files to print, and makes the output descriptor 1. */
void output_open(struct output *out, const struct options *o, const string_list *shown);
/* Prints the stream to its end. Stops the tracing when watched_fd, if any, becomes readable. */
int output_follow(struct output *out, int watched_fd);
/* Prints what comes once the tracing has stopped. */
int output_finish(struct output *out);

/* remarks.c: what is said on standard error before the tracing, and after it. */
void remarks_of_states(bool at_end);
void remarks_end(const struct output *out);
