// Package confine narrows what the calling thread, and every process that it starts, may ask of the
// kernel. The caller locks its goroutine to the thread and never unlocks it.
package confine
