# A GitHub workflow that fails a pull request if `make bench` takes 1% more instructions than on
# its base. It expects a checkout of perfslice in the folder `perfslice`, as a submodule for example.
name: Instructions
on: pull_request

jobs:
  gate:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          submodules: true
      - run: make
      - uses: ./perfslice
        with:
          command: make bench
          recording: ${{ runner.temp }}/base.slices

      - uses: actions/checkout@v4
        with:
          submodules: true
      - run: make
      - uses: ./perfslice
        with:
          command: make bench
          baseline: ${{ runner.temp }}/base.slices
          fail-above: instructions=1%
