package sql

import (
	"bytes"
)

// Mentions is a quick test that is true of any text that PlanStream could take.
func Mentions(text []byte) bool {
	for {
		at := bytes.IndexByte(text, '_')
		if at < 0 || len(text) < at+4 {
			return false
		}
		text = text[at+1:]
		if text[0]|0x20 == 't' && text[1]|0x20 == 'a' && text[2]|0x20 == 'g' {
			return true
		}
	}
}

// A call is an application of one of the functions, whose schema may be left out if it is public.
type call struct {
	function  Function
	qualified bool
	// whole runs from the schema or name to the closing bracket.
	whole, arguments tokens
}

// callAt recognises a call that starts at token i.
func (list tokens) callAt(i int) (call, bool) {
	name, schema := i, "public"
	if list.at(i + 1).is(".") {
		name, schema = i+2, list[i].name()
	}
	if !list.at(name+1).is("(") || list.at(i-1).is(".") {
		return call{}, false
	}
	function := Function(list[name].name())
	if signature, ours := signatures[function]; !ours || schema != signature.schema {
		return call{}, false
	}
	arguments := list.inside(name + 1)
	return call{function, name > i, list[i : name+len(arguments)+3], arguments}, true
}

// calls lists the calls in the list that hold no other call.
func (list tokens) calls() []call {
	var found []call
	for i := range list {
		next, ok := list.callAt(i)
		if !ok {
			continue
		}
		if last := len(found) - 1; last >= 0 && list[i].start < found[last].whole[len(found[last].whole)-1].start {
			found = found[:last]
		}
		found = append(found, next)
	}
	return found
}
