// Package model stores and runs the networks that tag places.
//
// To tag places, get a Model from Starter or Load, and pass queries to the
// Scorer that NewCPUScorer returns, or device.Open if there may be a GPU. An
// answer depends on the query and the model alone: not on the batch, the
// processor or the device.
//
// Package train makes a model, eval measures one, and insight explains one.
//
// docs/model.md describes the network and the file format.
package model
