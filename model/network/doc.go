// Package network defines the default network in floating point, for training
// and as the reference for the quantised back ends.
//
// A Graph holds the dense layers and the loss as Gorgonia operations, and
// Gorgonia derives and runs the backward pass. Each operation is a whole layer,
// since the stock ones spend more time allocating than multiplying. Embedding
// Tables, and the Attention over a name's, stay outside the graph, where their
// gradients can be sparse.
//
// A Graph runs on one core. To use several, give each a Graph and a share of the
// batch, and then a Part of each table to update.
package network
