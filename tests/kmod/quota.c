// SPDX-License-Identifier: GPL-2.0-only
/*
 * A module to probe by its source; REBUILT gives a version whose code lies elsewhere. Each write to
 * the parameter "call" charges 5, 50 and 500 to an account whose limit is 100.
 */
#include <linux/module.h>

#define KEPT __attribute__((noipa))

struct account {
#ifdef REBUILT
	long added[3];
#endif
	int used, limit;
};

static struct account quota_house = { .limit = 100 };
static long quota_total;

static KEPT void quota_note(long amount)
{
	quota_total += amount;
}

static __always_inline int quota_room(const struct account *account)
{
	quota_note(1);
	return account->limit - account->used;
}

static KEPT int quota_charge(struct account *account, int amount)
{
	int room;

#ifdef REBUILT
	quota_note(amount / 7);
#endif
	room = quota_room(account);
	quota_note(room); /* the line */
	if (amount > room)
		return -EDQUOT; /* the refusal */
	account->used += amount;
	quota_note(room - amount);
	return 0;
}

static int call_all(const char *value, const struct kernel_param *parameter)
{
	quota_house.used = 0;
	for (int amount = 5; amount <= 500; amount *= 10)
		quota_charge(&quota_house, amount);
	return quota_room(&quota_house) == 45 ? 0 : -EIO;
}

static const struct kernel_param_ops call_ops = { .set = call_all };
module_param_cb(call, &call_ops, NULL, 0200);

MODULE_DESCRIPTION("A module for the tests of tracefs");
MODULE_LICENSE("GPL");
