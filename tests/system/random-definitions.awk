# Prints "count" valid definitions. Needs random.awk.

function scalar(    words) {
	words = "$pid $tid $ppid $uid $gid $cpu $cgroup $task->pid $task->real_parent->tgid" \
		" $task->se.vruntime @jiffies \\42 \\-1"
	if (kind ~ /^[prf]/)
		words = words " count $arg1 $arg3 file->f_inode->i_ino file->f_flags"
	if (kind == "p")
		words = words " " registers " $stack $stack2"
	if (kind ~ /^(r|f%)/)
		words = words " $retval $latency $retval $latency"
	if (kind == "t")
		words = words " prev_pid next_prio"
	return pick(words)
}

function memory(depth,    inner) {
	inner = depth && random(2) ? memory(depth - 1) : kind ~ /^[prf]/ ? pick("$arg1 $arg2 $arg4") : "@jiffies"
	return pick("+ - +u") random(64) * 4 "(" inner ")"
}

function integer() {
	return random(3) ? scalar() : memory(3) ":" pick("u8 s16 u32 s32 s64 x64")
}

function string() {
	if (kind ~ /^[prf]/ && !random(3))
		return "file->f_path.dentry->d_name.name"
	return random(2) ? "$comm" : memory(1) ":" pick("string ustring")
}

# At most two are large, which keeps a record within its limit.
function field(    n) {
	n = random(large < 2 ? 9 : 5)
	if (n < 2)
		return integer()
	if (n == 2)
		return scalar() ":" pick("u8 s8 x16 u32 s64 x64 char errno signal symbol")
	if (n == 3)
		return memory(2) ":" pick("ip4 ip6 be16 be32 b3@2/8 b17@9/32 b1@63/64")
	if (n == 4)
		return memory(2) ":" pick("u8 s16 x32 u64 char") "[" random(64) + 1 "]"
	large++
	if (n < 7)
		return string()
	if (n == 7)
		return pick("$kstack $ustack")
	return kind ~ /^[prf]/ ? pick("file:path $arg2:argv $arg1:%pD") : "$comm"
}

function condition(depth,    n) {
	n = random(depth ? 7 : 4)
	if (n < 3)
		return integer() " " pick("== != < <= > >= &") " " pick("0 1 77 0x40 100")
	if (n == 3)
		return string() " " (random(2) ? pick("== !=") " \"cat\"" : "~ \"" pick("a* *b *c?d* [a-f]*x*y") "\"")
	if (n == 4)
		return "!(" condition(depth - 1) ")"
	return "(" condition(depth - 1) " " pick("&& ||") " " condition(depth - 1) ")"
}

function action(    n, keys) {
	n = random(8)
	keys = pick("$comm $pid,$cpu $kstack $comm,$ustack,$kstack $uid")
	if (n == 0)
		return " do count by " keys
	if (n == 1)
		return " do " pick("sum stats hist") " " scalar() (random(2) ? " by " keys : "")
	if (n == 2)
		return " do " pick("every rate limit") " " random(100) + 1
	return n == 3 ? " do stop" : ""
}

BEGIN {
	head["p"] = "p:g vfs_read"
	head["r"] = "r:g vfs_read"
	head["f"] = "f:g vfs_read"
	head["f%"] = "f:g vfs_read%return"
	head["t"] = "t:g sched:sched_switch"
	head["c"] = "c:g 99hz"
	while (count--) {
		kind = pick("p p p r r f f% t c")
		line = head[kind]
		large = 0
		for (i = random(8); i > 0; i--)
			line = line " v" i "=" field()
		print line (random(2) ? " if " condition(3) : "") action()
	}
}
