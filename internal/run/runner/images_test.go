package runner_test

import (
	"bytes"
	"image"
	"image/png"
	"io"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakemodel"
	"github.com/paddock-app/paddock/internal/run/runner"
)

func TestARealAgentShowsItsModelTheImages(t *testing.T) {
	forEachCLI(t, func(t *testing.T, h *host, c cli) {
		var picture bytes.Buffer
		if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 40, 30))); err != nil {
			t.Fatal(err)
		}
		model, role := h.script(c, fakemodel.Say("I see."))
		r := h.load(role)
		h.job.Agent.Images = []runner.Image{{Name: "image-1.png", Content: picture.Bytes()}, {Name: "image-2.png", Content: picture.Bytes()}}
		result, err := r.RunAgent(t.Context(), h.job, "Look.", io.Discard)
		if err != nil || result.Agent.Failure != "" || model.Images() != 2 {
			t.Errorf("got %v, the failure %q and %d images; want 2 images", err, result.Agent.Failure, model.Images())
		}
	})
}
