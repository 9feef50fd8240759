package yamldoc

// AtTextLine returns the value as if it stood on the nth line of its own text, counting from 1, so
// that a problem inside a block points into it. Only a block written with | keeps its lines.
func (v Value) AtTextLine(n int) Value {
	if v.node != nil && v.node.block {
		v.line = v.node.line + n
	}
	return v
}
