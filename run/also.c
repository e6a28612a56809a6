// SPDX-License-Identifier: GPL-2.0-only
/* Repeats a recipe's probes in a library for the other files that do that library's job. */
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/escape.h"
#include "process/search.h"
#include "run.h"

struct file {
	dev_t device;
	ino_t inode;
	bool is_tried, has_function;
};

struct also {
	const char *recipe, *library, *function;
	vec(struct file) files;
	bool found; /* a file that was offered has the function */
};

/* Returns the entry of the file, or NULL if it is no regular one. */
static struct file *file_note(struct also *a, const char *path)
{
	struct file *fresh;
	struct stat st;

	if (stat(path, &st) || !S_ISREG(st.st_mode))
		return NULL;
	vec_for_each(file, &a->files)
		if (file->device == st.st_dev && file->inode == st.st_ino)
			return file;
	fresh = must_have(vec_push(&a->files));
	*fresh = (struct file){ .device = st.st_dev, .inode = st.st_ino };
	return fresh;
}

/* Notes the files that have the probes already, since a second set would count each call twice. */
static void probed_find(struct also *a)
{
	string_list sites __cleanup(strings_free) = mount_list("sites");
	char path[PATH_MAX];

	if (file_search(a->library, path))
		file_note(a, path);
	vec_for_each(file, &sites) {
		for (char *rest = mount_read(*file), *line; (line = text_next_line(&rest));) {
			const char *state = word_next(&line) ?: "";
			char *site = word_next(&line), *colon = site ? strrchr(site, ':') : NULL;

			if (!streq(state, "attached") || !colon || !streq(colon + 1, a->function))
				continue;
			*colon = '\0';
			unescape(site);
			file_note(a, site);
		}
	}
	vec_for_each(file, &a->files)
		file->is_tried = file->has_function = true;
}

/* It is no fault that a file lacks a function or is no program, but any other refusal is said. */
static bool probe_offer(const char *head, const char *path, const char *symbol, const char *clauses)
{
	struct text escaped __cleanup(text_free) = {};
	const char *refusal;

	escape_quoted(&escaped, path, strlen(path));
	refusal = ctl_offer("%s %s:%s %s", head, text_whole(&escaped), symbol, clauses);
	if (refusal && !strstr(refusal, "\nno function ") && !strstr(refusal, "not an ELF"))
		fputs(refusal, stderr);
	return !refusal;
}

static void probes_repeat(const struct also *a, const char *path)
{
	char *copy = must_have(strdup(a->recipe)), *rest = copy, *line;

	while ((line = text_next_line(&rest))) {
		string_list same __cleanup(strings_free) = {};
		char *head = word_next(&line), *symbol = word_next(&line);

		if (!symbol || !strchr("pr", *head) || !streq(strsep(&symbol, ":"), a->library) ||
		    !symbol)
			continue;
		probe_offer(head, path, symbol, line);
		same = directives_find(a->recipe, "same");
		vec_for_each(directive, &same) {
			char *names = *directive, *name;

			if (streq(word_next(&names) ?: "", symbol))
				while ((name = word_next(&names)))
					probe_offer(head, path, name, line);
		}
	}
	free(copy);
}

static void file_offer(struct also *a, const char *path)
{
	struct file *file = file_note(a, path);
	char symbol[PATH_MAX];

	if (!file)
		return;
	/* A glob matches only symbols. The loader has an inlined malloc() that only calls libc's. */
	snprintf(symbol, sizeof(symbol), "[%c]%s", *a->function, a->function + !!*a->function);
	if (!file->is_tried && probe_offer("check p", path, symbol, "")) {
		file->has_function = true;
		probes_repeat(a, path);
	}
	file->is_tried = true;
	a->found |= file->has_function;
}

/* Offers the files of its code. One that is deleted or in a container goes by its link in /proc. */
static void mapped_offer(struct also *a, pid_t pid)
{
	pid_list threads __cleanup(vec_free) = {};
	struct text maps __cleanup(text_free) = {};
	pid_t thread = pid;
	char *line;

	/* A main thread that has ended shows no mappings, but the others do. */
	process_threads(pid, &threads);
	for (size_t i = 0; !maps.length && i < threads.count; i++)
		proc_read(thread = threads.items[i], "maps", &maps);
	for (char *rest = text_whole(&maps); (line = text_next_line(&rest));) {
		const char *path = strchr(line, '/'), *mode = strchr(line, ' ');
		u64 start = strtoull(line, &line, 16), end = strtoull(line + 1, NULL, 16);
		struct stat named, mapped;
		char link[80];

		snprintf(link, sizeof(link), "/proc/%d/map_files/%llx-%llx", thread, start, end);
		if (!path || mode[3] != 'x' || stat(link, &mapped))
			continue;
		if (stat(path, &named) || named.st_dev != mapped.st_dev ||
		    named.st_ino != mapped.st_ino)
			path = link;
		file_offer(a, path);
	}
}

/* Only the loader knows which libraries a program will get, so this asks ldd(1). */
static void needed_offer(struct also *a)
{
	char line[2 * PATH_MAX], real[PATH_MAX];
	FILE *ldd;

	/* In a variable the path stays one word. The command was forked without it. */
	setenv("PROGRAM", command_program, true);
	ldd = must_have(popen("ldd \"$PROGRAM\" 2>/dev/null", "re"));
	while (fgets(line, sizeof(line), ldd)) {
		char *end = strstr(line, " (0x"), *arrow = strstr(line, " => ");

		if (!end)
			continue;
		*end = '\0';
		if (realpath(arrow ? arrow + strlen(" => ") : line + strspn(line, BLANKS), real))
			file_offer(a, real);
	}
	/* It also fails for a script or a static program, which need no library. */
	if (pclose(ldd) == W_EXITCODE(STATUS_NOT_FOUND, 0))
		warnx("there is no ldd, so the libraries that the command needs are not looked at");
}

static bool program_may_start_another(const char *path)
{
	static const char *const calls[] = { "execl", "execv", "posix_spawn", "popen", "system" };
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	off_t size = lseek(fd, 0, SEEK_END);
	char *bytes = size < 2 ? MAP_FAILED : mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
	bool may;

	fd_close(&fd);
	if (bytes == MAP_FAILED)
		return false;
	may = !memcmp(bytes, "#!", 2);
	for (size_t i = 0; !may && i < ARRAY_SIZE(calls); i++)
		may = memmem(bytes, size, calls[i], strlen(calls[i]));
	munmap(bytes, size);
	return may;
}

void also_follow(const char *recipe, char *directive, pid_t pid, bool quiet)
{
	char *function = word_next(&directive), *name, path[PATH_MAX];
	struct also a = { .recipe = recipe, .library = strsep(&function, ":") };
	pid_list family __cleanup(vec_free) = {};

	/* Without the colon it is a comment that happens to start with that word. */
	if (!function)
		return;
	a.function = function;
	probed_find(&a);
	if (pid)
		process_family(pid, &family);
	vec_for_each(member, &family)
		mapped_offer(&a, *member);
	if (pid && !a.found && !quiet)
		warnx("no file that %d has mapped has a function %s", pid, function);
	if (*command_program) {
		file_offer(&a, command_program);
		needed_offer(&a);
	}
	if (*directive && (!*command_program || program_may_start_another(command_program)))
		while ((name = word_next(&directive)))
			if (file_search(name, path))
				file_offer(&a, path);
	vec_free(&a.files);
}
