package pgwire

import "bytes"

// entryOverhead is what a map entry counts for against maxKeptBytes, besides its bytes.
const entryOverhead = 256

// A definition is what is kept of a prepared statement or a portal.
type definition struct {
	types     []byte // a count and OIDs, as in Parse and ParameterDescription
	bind      []byte // a portal's Bind body
	rewrite   rewritten
	asWritten bool // known not to be rewritten
}

func (d definition) size() int { return entryOverhead + len(d.types) + len(d.bind) + d.rewrite.size }

// definitions holds statements or portals by name, and forgets some when it is full.
type definitions struct {
	unnamed definition
	named   map[string]definition
	size    int
}

func (ds *definitions) get(name string) definition {
	if name == "" {
		return ds.unnamed
	}
	return ds.named[name]
}

func (ds *definitions) set(name string, d definition) {
	if name == "" {
		ds.unnamed = d
		return
	}
	ds.remove(name)
	for other := range ds.named {
		if ds.size+d.size() <= maxKeptBytes {
			break
		}
		ds.remove(other)
	}
	if ds.named == nil {
		ds.named = map[string]definition{}
	}
	ds.named[name] = d
	ds.size += d.size()
}

func (ds *definitions) remove(name string) {
	if name == "" {
		ds.unnamed = definition{}
	} else if d, ok := ds.named[name]; ok {
		ds.size -= d.size()
		delete(ds.named, name)
	}
}

// prepared mirrors the server's statements and portals. It changes only when the server confirms a
// request, so it follows the server's order. It belongs to the task that reads the server.
type prepared struct {
	statements, portals definitions
	// boundRewritten says that the transaction may have a portal of a rewritten statement.
	boundRewritten bool
}

// mayBeRewritten reports false only if the rows of a request cannot be a rewritten statement's.
// Any request may read any portal, by FETCH.
func (p *prepared) mayBeRewritten(r request) bool {
	return r.kind == 0 || r.rewrite.size > 0 || p.boundRewritten
}

// apply records the server's reply to a request.
func (p *prepared) apply(r *request, reply byte, body []byte) {
	switch reply {
	case msgParseComplete:
		p.statements.set(r.name, definition{types: r.kept, rewrite: r.rewrite, asWritten: r.rewrite.size == 0 && !r.nameUnknown})
	case msgParameterDescription:
		statement := p.statements.get(r.name)
		statement.types = bytes.Clone(body)
		p.statements.set(r.name, statement)
	case msgBindComplete:
		if r.nameUnknown {
			p.portals = definitions{}
		}
		portal := p.subject(r)
		p.portals.set(r.name, portal)
		p.boundRewritten = p.boundRewritten || !portal.asWritten
	case msgCloseComplete:
		p.holding(r.target).remove(r.name)
	case msgCommandComplete:
		if r.kind == msgExecute {
			p.portals.remove(r.name)
		}
		if string(body) == "DISCARD ALL\x00" || string(body) == "DEALLOCATE ALL\x00" {
			p.statements = definitions{unnamed: p.statements.unnamed}
		}
	case msgReadyForQuery:
		if len(body) == 1 && body[0] == statusIdle {
			p.portals, p.boundRewritten = definitions{}, false
		}
	}
}

func (p *prepared) holding(target byte) *definitions {
	if target == targetStatement {
		return &p.statements
	}
	return &p.portals
}

// subject returns what is known of the statement that a request works on.
func (p *prepared) subject(r *request) definition {
	switch r.kind {
	case msgBind:
		d := decoder{rest: r.kept}
		d.text()
		portal := p.statements.get(objectName(d.text()))
		if d.failed {
			return definition{}
		}
		portal.bind = r.kept
		return portal
	case msgDescribe:
		return p.holding(r.target).get(r.name)
	case msgExecute:
		return p.portals.get(r.name)
	default:
		return definition{rewrite: r.rewrite}
	}
}

// parameters decodes a portal's bound values.
func (d definition) parameters() []Parameter {
	bind, types := decoder{rest: d.bind}, decoder{rest: d.types}
	bind.text()
	bind.text()
	formats := bind.bytes(2 * bind.uint16())
	types.uint16()
	var parameters []Parameter
	for i := range bind.uint16() {
		if len(formats) == 2 {
			i = 0 // One format code stands for all.
		}
		binary := 2*i < len(formats) && formats[2*i+1] == 1
		parameters = append(parameters, Parameter{Type: types.uint32(), Binary: binary, Value: bind.value()})
	}
	if bind.failed {
		return nil
	}
	return parameters
}

// objectName cuts a statement's or portal's name to the part that Postgres compares.
func objectName(name []byte) string { return string(name[:min(len(name), 63)]) }
