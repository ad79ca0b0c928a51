package model

// For the tests in package model_test.

const FileMagic = fileMagic

func ScoreOfLogit(logit int32) float32 { return scoreTable().score(logit) }
