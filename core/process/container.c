// SPDX-License-Identifier: GPL-2.0-only
#include <glob.h>
#include <json.h>
#include <pwd.h>

#include "process/container.h"
#include "process/elf.h"

/* Gives the next name in the path, as systemd means it, and moves *path past it. */
static bool folder_next(const char **path, char out[NAME_MAX + 1])
{
	const char *start = *path + strspn(*path, "/");

	*path = strchrnul(start, '/');
	/* systemd puts an underscore before a name that could be that of a controller's file. */
	start += *start == '_';
	snprintf(out, NAME_MAX + 1, "%.*s", (int)(*path - start), start);
	return *start;
}

bool unit_next(const char **path, char out[NAME_MAX + 1])
{
	static const char *const kinds[] = { ".service", ".scope", ".socket", ".mount", ".swap" };

	while (folder_next(path, out))
		for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
			if (streq(strrchr(out, '.') ?: "", kinds[i]))
				return true;
	return false;
}

/* The folder is ID, PREFIX-ID or PREFIX:ID, and may end in .scope. conmon stays outside. */
static const char *id_find(const char *folder)
{
	const char *suffix = strrchr(folder, '.');
	const char *end = suffix && streq(suffix, ".scope") ? suffix : strchr(folder, '\0');
	const char *id = end - folder >= CONTAINER_ID_LENGTH ? end - CONTAINER_ID_LENGTH : NULL;

	if (!id || strstr(folder, "conmon") || (id > folder && !strchr("-:", id[-1])))
		return NULL;
	return strspn(id, "0123456789abcdef") == CONTAINER_ID_LENGTH ? id : NULL;
}

size_t container_of_path(const char *path, struct container *out)
{
	char folder[NAME_MAX + 1];

	*out->id = *out->name = *out->root = '\0';
	for (const char *rest = path; folder_next(&rest, folder);) {
		const char *id = id_find(folder), *name = skip_prefix(folder, "lxc.payload.");

		if (name) {
			snprintf(out->name, sizeof(out->name), "%s", name);
		} else if (id) {
			snprintf(out->id, sizeof(out->id), "%.*s", CONTAINER_ID_LENGTH, id);
			snprintf(out->name, sizeof(out->name), "%.*s", CONTAINER_SHORT_ID, id);
		}
		if (*out->name)
			return rest - path;
	}
	return 0;
}

/* The rest runs in an inspector, up to container_read(). */

/* Returns NULL for anything but a string that has characters and no NUL. */
static const char *string_of(json_object *value)
{
	size_t length = json_object_get_string_len(value);
	const char *string = length ? json_object_get_string(value) : NULL;

	return string && strlen(string) == length ? string : NULL;
}

static const char *string_member(json_object *object, const char *key)
{
	return string_of(json_object_object_get(object, key));
}

/* A name that is cut could be another's, so one that does not fit is not taken. */
static bool name_set(struct container *c, const char *name)
{
	if (!name || !*name || strlen(name) > LIMIT_CONTAINER_NAME)
		return false;
	snprintf(c->name, sizeof(c->name), "%s", name);
	return true;
}

static bool pod_name_set(struct container *c, json_object *labels)
{
	static const char *const keys[][3] = {
		{ "io.kubernetes.cri.sandbox-namespace", "io.kubernetes.cri.sandbox-name",
		  "io.kubernetes.cri.container-name" },
		{ "io.kubernetes.pod.namespace", "io.kubernetes.pod.name",
		  "io.kubernetes.container.name" },
	};
	char name[LIMIT_CONTAINER_NAME + 2];

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		const char *space = string_member(labels, keys[i][0]);
		const char *pod = string_member(labels, keys[i][1]);

		if (!space || !pod)
			continue;
		/* Only some runtimes say that a pod's sandbox is called POD. */
		snprintf(name, sizeof(name), "%s/%s/%s", space, pod,
			 string_member(labels, keys[i][2]) ?: "POD");
		return name_set(c, name);
	}
	return false;
}

/* Each of these readers returns whether it has found the name. */
static bool bundle_read(json_object *json, const char *file, struct container *c)
{
	const char *root = string_member(json_object_object_get(json, "root"), "path");
	json_object *annotations = json_object_object_get(json, "annotations");

	if (root)
		snprintf(c->root, sizeof(c->root), "%.*s%s",
			 *root == '/' ? 0 : (int)(basename(file) - file), file, root);
	return pod_name_set(c, annotations) ||
	       name_set(c, string_member(annotations, "nerdctl/name"));
}

static bool docker_read(json_object *json, const char *file, struct container *c)
{
	json_object *settings = json_object_object_get(json, "Config");
	const char *name = string_member(json, "Name") ?: "";

	return pod_name_set(c, json_object_object_get(settings, "Labels")) ||
	       name_set(c, name + (*name == '/'));
}

static bool podman_read(json_object *json, const char *file, struct container *c)
{
	if (!json_object_is_type(json, json_type_array))
		return false;
	for (size_t i = 0; i < json_object_array_length(json); i++) {
		json_object *entry = json_object_array_get_idx(json, i);
		json_object *names = json_object_object_get(entry, "names");

		if (streq(string_member(entry, "id") ?: "", c->id) &&
		    json_object_is_type(names, json_type_array))
			return name_set(c, string_of(json_object_array_get_idx(names, 0)));
	}
	return false;
}

/* Returns NULL if the file is missing, damaged, too large, or not that user's. */
static json_object *json_read(const char *path, uid_t owner)
{
	int fd __cleanup(fd_close) = regular_file_open(path, &(struct diag){});
	struct stat st;

	if (fd < 0 || fstat(fd, &st) || st.st_size > LIMIT_RUNTIME_FILE ||
	    (owner && st.st_uid != owner))
		return NULL;
	return json_object_from_fd(fd);
}

enum base {
	BASE_TOP,
	BASE_DOCKER, /* the data root that Docker's settings give */
	BASE_HOME, /* that of the user whose cgroup it is */
};

#define CONTAINERD "/run/{,k3s/,docker/}containerd/{,daemon/}io.containerd.runtime.v2.task"
#define STORAGE "/{run,var/lib}/containers/storage/*-containers"
#define OWN_STORAGE "/.local/share/containers/storage/*-containers"

/* The id goes in each pattern. Bundles come first, since they have the root even with no name. */
static const struct place {
	enum base base;
	const char *pattern;
	bool (*read)(json_object *json, const char *file, struct container *c);
} places[] = {
	{ BASE_TOP, CONTAINERD "/*/%s/config.json", bundle_read },
	{ BASE_TOP, STORAGE "/%s/userdata/config.json", bundle_read },
	{ BASE_DOCKER, "{,/*.*}/containers/%s/config.v2.json", docker_read },
	{ BASE_TOP, "/var/snap/docker/common/var-lib-docker/containers/%s/config.v2.json",
	  docker_read },
	{ BASE_TOP, STORAGE "/{,volatile-}containers.json", podman_read },
	{ BASE_HOME, "/.local/share/docker/containers/%s/config.v2.json", docker_read },
	{ BASE_HOME, OWN_STORAGE "/{,volatile-}containers.json", podman_read },
};

static bool place_read(const struct place *place, const char *top, const char *base, uid_t user,
		       struct container *c)
{
	const char *pattern = path_format(place->pattern, c->id);
	bool is_named = false;
	glob_t files __cleanup(globfree) = {};

	glob(path_format("%s%s%s", top, base, pattern), GLOB_BRACE, NULL, &files);
	for (size_t i = 0; !is_named && i < files.gl_pathc; i++) {
		json_object *json =
			json_read(files.gl_pathv[i], place->base == BASE_HOME ? user : 0);

		is_named = place->read(json, files.gl_pathv[i], c);
		json_object_put(json);
	}
	return is_named;
}

static int read_task(struct message *given, struct message *answer, struct diag *d)
{
	struct container *c = message_take(given, sizeof(*c));
	uid_t user = *(uid_t *)message_take(given, sizeof(user));
	const char *top = message_take_string(given), *bases[BASE_HOME + 1] = { "" };
	const struct passwd *account;
	json_object *settings;

	inspector_drop_privileges();
	account = user ? getpwuid(user) : NULL;
	settings = json_read(path_format("%s/etc/docker/daemon.json", top), 0);
	bases[BASE_DOCKER] = string_member(settings, "data-root") ?: "/var/lib/docker";
	bases[BASE_HOME] = account ? account->pw_dir : NULL;
	for (const struct place *p = places; p < places + ARRAY_SIZE(places); p++)
		if (bases[p->base] && place_read(p, top, bases[p->base], user, c))
			break;
	json_object_put(settings);
	message_put(answer, c, sizeof(*c));
	return 0;
}

void container_read(struct inspector *in, const char *top, const char *path, struct container *c)
{
	const char *slice = skip_prefix(path, "/user.slice/user-");
	uid_t user = slice ? strtoul(slice, NULL, 10) : 0;
	struct message given = {}, answer __cleanup(message_free) = {};
	const struct container *found;
	/* Files that hang are then left alone for a while, and only that user's. */
	const char *subject = path_format("the containers of user %u", user);

	message_put(&given, c, sizeof(*c));
	message_put(&given, &user, sizeof(user));
	message_put_string(&given, top);
	if (inspector_run(in, subject, read_task, &given, &answer, &(struct diag){}))
		return;
	found = message_take(&answer, sizeof(*found));
	if (found && *found->name) {
		snprintf(c->name, sizeof(c->name), "%.*s", LIMIT_CONTAINER_NAME, found->name);
		snprintf(c->root, sizeof(c->root), "%.*s", PATH_MAX - 1, found->root);
	}
}
