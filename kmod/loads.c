// SPDX-License-Identifier: GPL-2.0-only
/*
 * /proc/tracefs_bpf_loads holds up a module before its init function runs, and again before it is
 * freed, so that a daemon can change its probes. The first write lists the modules, each as
 * ",NAME:". A read then gives the name of one that is held, and any further write lets that go on.
 */
#include <linux/poll.h>
#include <linux/slab.h>

#include "internal.h"

/* A daemon that is stopped or stuck delays a module no longer than this. */
#define READ_TIMEOUT (5 * HZ)
#define WORK_TIMEOUT (60 * HZ)

enum {
	IDLE,
	UNREAD,
	WAS_READ
};

struct holder {
	struct notifier_block notifier;
	struct mutex turn; /* modules are held one at a time */
	wait_queue_head_t changed;
	char *names;
	char held[MODULE_NAME_LEN];
	int state;
	bool is_closed;
};

static bool holder_wait(struct holder *h, int state, long timeout)
{
	return wait_event_killable_timeout(h->changed,
					   READ_ONCE(h->state) != state || READ_ONCE(h->is_closed),
					   timeout) > 0;
}

static int holder_notify(struct notifier_block *notifier, unsigned long state, void *data)
{
	struct holder *h = container_of(notifier, struct holder, notifier);
	const struct module *module = data;
	char key[MODULE_NAME_LEN + 2];

	snprintf(key, sizeof(key), ",%s:", module->name);
	if (state == MODULE_STATE_LIVE || !strstr(h->names, key))
		return NOTIFY_DONE;
	guard(mutex)(&h->turn);
	strscpy(h->held, module->name);
	/* The name comes first; pairs with the exchange in holder_read(). */
	smp_store_release(&h->state, UNREAD);
	wake_up(&h->changed);
	if (holder_wait(h, UNREAD, READ_TIMEOUT))
		holder_wait(h, WAS_READ, WORK_TIMEOUT);
	WRITE_ONCE(h->state, IDLE);
	return NOTIFY_DONE;
}

static bool holder_advance(struct holder *h, int from, int to)
{
	bool has_advanced = cmpxchg(&h->state, from, to) == from;

	wake_up(&h->changed);
	return has_advanced;
}

static int holder_open(struct inode *inode, struct file *file)
{
	struct holder *h = file->private_data = kzalloc(sizeof(*h), GFP_KERNEL);

	if (!h || !try_module_get(THIS_MODULE)) {
		kfree(h);
		return -ENOMEM;
	}
	/* It comes last, when the module has its BTF and can take kprobes. */
	h->notifier = (struct notifier_block){ holder_notify, .priority = INT_MIN };
	mutex_init(&h->turn);
	init_waitqueue_head(&h->changed);
	return 0;
}

static ssize_t holder_write(struct file *file, const char __user *from, size_t size, loff_t *at)
{
	struct holder *h = file->private_data;
	char *names = memdup_user_nul(from, size);

	if (IS_ERR(names))
		return PTR_ERR(names);
	if (!cmpxchg(&h->names, NULL, names))
		return register_module_notifier(&h->notifier) ?: size;
	kfree(names);
	holder_advance(h, WAS_READ, IDLE);
	return size;
}

static ssize_t holder_read(struct file *file, char __user *to, size_t size, loff_t *at)
{
	struct holder *h = file->private_data;

	if (!holder_advance(h, UNREAD, WAS_READ))
		return -EAGAIN;
	return simple_read_from_buffer(to, size, &(loff_t){ 0 }, h->held, sizeof(h->held));
}

static __poll_t holder_poll(struct file *file, poll_table *table)
{
	struct holder *h = file->private_data;

	poll_wait(file, &h->changed, table);
	return READ_ONCE(h->state) == UNREAD ? EPOLLIN : 0;
}

static int holder_release(struct inode *inode, struct file *file)
{
	struct holder *h = file->private_data;

	WRITE_ONCE(h->is_closed, true);
	wake_up(&h->changed);
	unregister_module_notifier(&h->notifier);
	kfree(h->names);
	kfree(h);
	module_put(THIS_MODULE);
	return 0;
}

const struct proc_ops tracefs_bpf_loads_ops = {
	.proc_open = holder_open,
	.proc_read = holder_read,
	.proc_write = holder_write,
	.proc_poll = holder_poll,
	.proc_release = holder_release,
};
