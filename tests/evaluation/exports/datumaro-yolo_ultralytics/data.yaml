train: train.txt
val: val.txt
names:
  0: pair
  1: solo
