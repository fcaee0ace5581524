// Goroutines, preemption by signal, garbage collection, a recovered fault and a child process.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
)

func churn(seed uint32, results chan<- int) {
	seen := map[string]int{}
	for i := 0; i < 100000; i++ {
		seed = seed*1103515245 + 12345
		seen[fmt.Sprint(seed>>18)]++
	}
	results <- len(seen)
}

func dereference(pointer *int) int {
	defer func() { fmt.Println(recover()) }()
	return *pointer
}

func main() {
	// Only a signal can stop this for the collector.
	go func() {
		for {
		}
	}()
	results := make(chan int)
	for seed := uint32(0); seed < 16; seed++ {
		go churn(seed, results)
	}
	sum := 0
	for i := 0; i < 16; i++ {
		sum += <-results
		runtime.GC()
	}
	output, err := exec.Command("echo", "child").Output()
	fmt.Println(sum, dereference(nil), string(output), err)
	os.Exit(5)
}
