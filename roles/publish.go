package roles

import "github.com/paddock-app/paddock/internal/yamldoc"

// Publish says when a role's work is pushed. The zero value is as soon as the agent has finished.
type Publish string

// OnApproval holds the work until somebody with write access has seen its diff and pressed a button.
const OnApproval Publish = "on-approval"

func publishTime() kind[Publish] {
	const automatic Publish = "automatic"
	return scalar(func(v yamldoc.Value) (Publish, bool) {
		when, ok := yamldoc.OneOf(v, "a time to publish", automatic, OnApproval)
		if when == automatic {
			when = ""
		}
		return when, ok
	}, func(value, limit Publish) bool { return value != OnApproval && limit == OnApproval })
}
