package main

deny contains message if some message in data.naming.faults(input)
