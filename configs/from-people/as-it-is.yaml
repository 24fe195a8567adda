# ipre train-member --config from-people/as-it-is --name from-people-as-it-is
# It keeps what distant labels make the other member forget.
start_from: people
epochs: 0
