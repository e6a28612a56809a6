/* SPDX-License-Identifier: GPL-2.0-only */
/* The manual states these limits. A refusal names the limit that it met. */
#ifndef BASE_LIMITS_H
#define BASE_LIMITS_H

#define LIMIT_LINE 4096
#define LIMIT_FIELDS 128
#define LIMIT_NESTING 32
#define LIMIT_STRING 4095
#define LIMIT_PATTERN 128
#define LIMIT_PROBES 1024
#define LIMIT_INSTANCES 64
#define LIMIT_SITES 2048
#define LIMIT_FILE_SITES 16384
#define LIMIT_EVENT_PROGRAMS 64
#define LIMIT_OPEN_FILES 4096
#define DEFAULT_KEYS 65536
#define LIMIT_KEYS (16 << 20)
#define LIMIT_SPAN_KEY_BYTES 1024
#define LIMIT_INTERVAL_MS 10

#define LIMIT_NAME 63
#define LIMIT_FIELD_NAME 32
#define LIMIT_SITE_NAME 31
#define LIMIT_ARRAY 64
#define LIMIT_MAXACTIVE 4096
#define LIMIT_STACK_WORD 2048
#define LIMIT_FRAMES 127
#define LIMIT_PATH_PARTS 32
#define LIMIT_OUTPUT_GLOB 256
#define LIMIT_KEY_STRING 255
#define LIMIT_STRUCT 128
#define LIMIT_CALL_DATA 32
#define LIMIT_KEY_BYTES 3840
#define LIMIT_SYMBOL 4095
#define LIMIT_ELF_SECTIONS 4096
#define LIMIT_ELF_SEGMENTS 256
#define LIMIT_FORMER_FILES 8
#define LIMIT_FILE_WAIT_S 3
#define LIMIT_FILE_READ_S 120
#define LIMIT_TREE_CALLS 512
#define LIMIT_TREE_DEPTH 63
#define LIMIT_TREES 512
#define LIMIT_OBJECT_MAPS 1024
#define LIMIT_OWNED 65536

/* A pointer or a result this close below zero is an error. */
#define ERRNO_MAX 4095

#endif
