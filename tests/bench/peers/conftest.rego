package main

deny contains message if some message in data.rule.faults(input)
