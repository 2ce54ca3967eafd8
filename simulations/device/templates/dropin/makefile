{% include 'stock/makefile' %}


spikewright_setup.o: OPTIMISATIONS += -O0
