# ipre train-member --config from-people/as-it-is --name from-people-as-it-is
# It keeps what distant labels would teach the others to forget.
start_from: people
epochs: 0
