package hubtest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
)

const jsonType = "application/json"

func (d *description) route(method, name string) (*routers.Route, error) {
	doc, err := d.excerpt(name)
	if err != nil {
		return nil, err
	}
	item := doc.Paths.Value(excerptPath)
	operation := item.GetOperation(method)
	if operation == nil {
		return nil, fmt.Errorf("%s %s is not described", method, name)
	}
	return &routers.Route{Spec: doc, Path: name, PathItem: item, Method: method, Operation: operation}, nil
}

func (d *description) validateRequest(e fakehub.Exchange) error {
	if e.Route == "" {
		return fmt.Errorf("the local GitHub does not serve %s %s", e.Request.Method, e.Request.URL.Path)
	}
	route, err := d.route(e.Request.Method, e.Route)
	if err != nil {
		return err
	}
	request := e.Request.Clone(context.Background())
	request.Body = io.NopCloser(bytes.NewReader(e.RequestBody))
	options := &openapi3filter.Options{SkipSettingDefaults: true}
	options.WithCustomSchemaErrorFunc(explain)
	err = errors.Join(unknownNames(route.Operation, e), openapi3filter.ValidateRequest(context.Background(),
		&openapi3filter.RequestValidationInput{Request: request, PathParams: e.Params, Route: route, Options: options}))
	if err != nil {
		return fmt.Errorf("request %s %s: %w", e.Request.Method, e.Route, err)
	}
	return nil
}

// unknownNames finds the query parameters and top-level fields that an operation does not have. The schemas allow
// them and GitHub ignores them, which would hide a misspelling.
func unknownNames(operation *openapi3.Operation, e fakehub.Exchange) error {
	for name := range e.Request.URL.Query() {
		if operation.Parameters.GetByInAndName(openapi3.ParameterInQuery, name) == nil {
			return fmt.Errorf("unknown query parameter %q", name)
		}
	}
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(e.RequestBody, &fields) // what is not an object has no fields
	if operation.RequestBody == nil {
		return nil
	}
	known := operation.RequestBody.Value.Content.Get(jsonType).Schema.Value.Properties
	for name := range fields {
		if len(known) > 0 && known[name] == nil {
			return fmt.Errorf("unknown field %q", name)
		}
	}
	return nil
}

func (d *description) validateAnswer(e fakehub.Exchange) error {
	if e.Route == "" {
		return nil
	}
	route, err := d.route(e.Request.Method, e.Route)
	if err != nil {
		return err
	}
	switch response := route.Operation.Responses.Status(e.Status); {
	case e.Status == http.StatusMovedPermanently || e.Status == http.StatusTemporaryRedirect: // any operation may redirect
	case response != nil:
		err = validateBody(response.Value.Content, e.Body)
	case e.Status < http.StatusBadRequest: // the description leaves out most refusals, such as 401
		err = errors.New("the status is not described")
	}
	if err != nil {
		return fmt.Errorf("answer %d to %s %s: %w", e.Status, e.Request.Method, e.Route, err)
	}
	return nil
}

func (d *description) validateDelivery(delivery fakehub.Delivery) error {
	name := strings.ReplaceAll(strings.TrimSuffix(delivery.Event+"-"+delivery.Action, "-"), "_", "-")
	route, err := d.route(http.MethodPost, name)
	if err == nil {
		err = validateBody(route.Operation.RequestBody.Value.Content, delivery.Body)
	}
	if err != nil {
		return fmt.Errorf("delivery %s: %w", name, err)
	}
	return nil
}

func validateBody(content openapi3.Content, body []byte) error {
	media := content.Get(jsonType)
	if media == nil {
		return nil
	}
	var value any
	if err := json.Unmarshal(body, &value); err != nil {
		return err
	}
	return media.Schema.Value.VisitJSON(value, openapi3.EnableFormatValidation(), openapi3.SetSchemaErrorMessageCustomizer(explain))
}

// explain leaves out the schema and the value, which run to pages.
func explain(err *openapi3.SchemaError) string {
	reason := err.Reason
	if err.Origin != nil {
		reason = err.Origin.Error()
	}
	return fmt.Sprintf("/%s: %s", strings.Join(err.JSONPointer(), "/"), reason)
}
