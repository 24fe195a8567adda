# ipre train-member --config paper/m01 --name paper-m01
layout: joined
encoder: bert-wwm
