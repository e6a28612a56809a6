// SPDX-License-Identifier: GPL-2.0-only
/*
 * A program with faults, for the guide to find. It serves an order for each
 * argument: shop tea milk
 *
 * An item is in stock if /run/stock has a file of its name.
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define RECEIPT_SIZE 256
#define CATALOGUE_SIZE 2000

unsigned int checksum(const char *text, unsigned int sum);
unsigned int price_of(const char *item);
bool in_stock(const char *item);
int serve(const char *item);

unsigned int checksum(const char *text, unsigned int sum)
{
	for (int round = 0; round < 20; round++)
		for (const char *at = text; *at; at++)
			sum = sum * 31 + *at;
	return sum;
}

unsigned int price_of(const char *item)
{
	unsigned int sum = 0;

	for (int i = 0; i < CATALOGUE_SIZE; i++)
		sum = checksum(item, sum);
	return sum % 9 + 1;
}

bool in_stock(const char *item)
{
	char path[256];

	snprintf(path, sizeof(path), "/run/stock/%s", item);
	if (access(path, F_OK) == 0)
		return true;
	sleep(1);
	return access(path, F_OK) == 0;
}

int serve(const char *item)
{
	char *receipt = malloc(RECEIPT_SIZE);

	if (!receipt || !in_stock(item))
		return -1; /* NOLINT(clang-analyzer-unix.Malloc): the guide's leak */
	snprintf(receipt, RECEIPT_SIZE, "%s costs %u", item, price_of(item));
	puts(receipt);
	free(receipt);
	return 0;
}

int main(int argc, char **argv)
{
	int status = 0;

	setbuf(stdout, NULL);
	for (int i = 1; i < argc; i++) {
		if (serve(argv[i]) < 0) {
			puts("something went wrong");
			status = 1;
		}
	}
	return status;
}
