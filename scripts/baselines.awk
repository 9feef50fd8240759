# Turns the output of "go test -bench" into one table. A sub-benchmark whose name starts with
# "baseline" is the baseline of its siblings, and the ratio is their time over its time.

function duration(ns) {
	if (ns >= 1e9) return sprintf("%.2f s", ns / 1e9)
	if (ns >= 1e6) return sprintf("%.2f ms", ns / 1e6)
	if (ns >= 1e3) return sprintf("%.2f us", ns / 1e3)
	return sprintf("%.0f ns", ns)
}

$1 == "pkg:" {
	pkg = $2
	sub(/.*\//, "", pkg)
}

/^Benchmark/ && $3 ~ /^[0-9.]+$/ {
	name = pkg "." substr($1, length("Benchmark") + 1)
	sub(/-[0-9]+$/, "", name)
	parent = name
	sub(/\/[^\/]*$/, "", parent)

	ns = 0
	other = ""
	for (i = 3; i < NF; i += 2) {
		if ($(i + 1) == "ns/op") ns = $i
		else other = other "  " $i " " $(i + 1)
	}

	rows++
	names[rows] = name; parents[rows] = parent; times[rows] = ns; others[rows] = other
	if (name ~ /\/baseline[^\/]*$/) baselines[parent] = rows
}

END {
	format = "%-56s %10s %10s %6s%s\n"
	printf format, "benchmark", "time", "baseline", "ratio", "  other figures"
	for (row = 1; row <= rows; row++) {
		base = baselines[parents[row]]
		time = times[row] ? duration(times[row]) : "-"
		if (base && base != row && times[base])
			printf format, names[row], time, duration(times[base]), sprintf("%.2f", times[row] / times[base]), others[row]
		else
			printf format, names[row], time, "", "", others[row]
	}
}
